"""From labelled dialogues to batches of windows, for every task."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np

from ...corpora.records import to_record
from ...tokenization.windows import Window
from .examples import Batch, Dialogues, Examples

if TYPE_CHECKING:
    from ..tasks.task import TaskTrainer

Target = TypeVar("Target")  # a turn's label


@dataclass
class Item(Generic[Target]):
    """One window of a dialogue, with the label of each turn that it answers."""

    dialogue: int
    window: Window
    targets: list[Target]
    generator: np.random.Generator
    training: bool


class TaskExamples(Examples[Item[Target]]):
    """One example per window: a labelled turn with its history, or under `turn_causal` all that fit together."""

    def __init__(self, dialogues: Dialogues, seed: int, trainer: "TaskTrainer[Target]", training: bool) -> None:
        super().__init__(dialogues, seed)
        self.trainer, self.model, self.tokenizer, self.training = (
            trainer,
            trainer.model,
            trainer.processing_class,
            training,
        )
        self.index()

    def index(self) -> None:
        model, tokenizer, is_causal = self.model, self.tokenizer, self.model.config.turn_causal
        self.places: list[tuple[int, Mapping[int, Target]]] = []  # a dialogue, and what one of its windows answers
        self.unlabelled = 0
        for number, record in enumerate(self.records()):
            targets = self.trainer.answered_targets(record, self.training)
            self.unlabelled += not targets
            if is_causal and len(targets) > 1:
                windows = model.windows(tokenizer, model.encode_turns(tokenizer, record), list(targets))
                self.places += [(number, {turn: targets[turn] for turn in each.answered}) for each in windows]
            else:
                self.places += [(number, {turn: target}) for turn, target in targets.items()]

    def __len__(self) -> int:
        return len(self.places)

    def draw(self, index: int, generator: np.random.Generator) -> Item[Target]:
        number, targets = self.places[index]
        # One message more, as a tagged system turn is read with the user turn after it.
        messages = to_record(self.dialogues[number])["messages"][: max(targets) + 2]
        versions = [(messages, targets)]
        if self.training and self.trainer.args.swap_probability:
            versions.append(self.trainer.varied(messages, targets, generator))
        while True:  # swapped values may no longer fit in one window
            messages, targets = versions.pop()
            turns = self.model.encode_turns(self.tokenizer, messages)
            if len(windows := self.model.windows(self.tokenizer, turns, list(targets))) == 1:
                return Item(number, windows[0], list(targets.values()), generator, self.training)

    def collate(self, examples: list[Item[Target]]) -> Batch:
        inputs = self.model.inputs([item.window for item in examples])
        return inputs | self.trainer.encode_targets(examples, inputs, examples[0].training)
