"""From labelled dialogues to batches of windows, for every task."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from ...corpora.records import to_record
from ...dialogue import Record
from ...modeling_tod.task import TodBertTaskModel
from ...tokenization.todbert import TodBertTokenizer
from ...tokenization.windows import Window
from .examples import Batch, Dialogues, Examples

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

    def __init__(
        self,
        dialogues: Dialogues,
        seed: int,
        model: TodBertTaskModel,
        tokenizer: TodBertTokenizer,
        targets_of: Callable[[Record, bool], Mapping[int, Target]],
        encode_targets: Callable[[Sequence[Item[Target]], Batch, bool], Batch],
        training: bool,
    ) -> None:
        super().__init__(dialogues, seed)
        self.model, self.tokenizer, self.training = model, tokenizer, training
        self.targets_of, self.encode_targets = targets_of, encode_targets
        self.index()

    def index(self) -> None:
        model, tokenizer, is_causal = self.model, self.tokenizer, self.model.config.turn_causal
        self.places: list[tuple[int, Mapping[int, Target]]] = []  # a dialogue, and what one of its windows answers
        self.unlabelled = 0
        for number, record in enumerate(self.records()):
            targets = self.targets_of(record, self.training)
            self.unlabelled += not targets
            if is_causal and len(targets) > 1:
                windows = model.windows(tokenizer, tokenizer.encode_turns(record), list(targets))
                self.places += [(number, {turn: targets[turn] for turn in each.answered}) for each in windows]
            else:
                self.places += [(number, {turn: target}) for turn, target in targets.items()]

    def __len__(self) -> int:
        return len(self.places)

    def targets(self, index: int) -> list[Target]:
        return list(self.places[index][1].values())

    def draw(self, index: int, generator: np.random.Generator) -> Item[Target]:
        number, targets = self.places[index]
        # One message more, as a tagged system turn is read with the user turn after it.
        messages = to_record(self.dialogues[number])["messages"][: max(targets) + 2]
        (window,) = self.model.windows(self.tokenizer, self.tokenizer.encode_turns(messages), list(targets))
        return Item(number, window, self.targets(index), generator, self.training)

    def collate(self, examples: list[Item[Target]]) -> Batch:
        inputs = self.model.inputs([item.window for item in examples])
        return inputs | self.encode_targets(examples, inputs, examples[0].training)
