"""From labelled dialogues to batches of windows, for every task."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...corpora.records import Record, to_record
from .sampling import Batch, Examples

Targets = dict[int, Any]  # an answered message's index -> its label, as the record gives it


@dataclass
class Item:
    """One window of a dialogue, with the label of each turn that it answers."""

    dialogue: int
    window: Any
    targets: list[Any]
    generator: np.random.Generator


class TaskBatch(dict[str, Any]):
    """The model's arguments, which remember the items that they came from."""

    items_: Sequence[Item] = ()


class TaskExamples(Examples):
    """One example per window: a labelled turn with its history, or under `turn_causal` all that fit together."""

    def __init__(
        self,
        dialogues: Sequence[Any],
        seed: int,
        model: Any,
        tokenizer: Any,
        targets_of: Callable[[Record], Targets],
        encode_targets: Callable[[Sequence[Item], Batch], Batch],
    ) -> None:
        super().__init__(dialogues, seed)
        self.model, self.tokenizer, self.encode_targets = model, tokenizer, encode_targets
        self.targets_of = targets_of
        self.index()

    def index(self) -> None:
        model, tokenizer = self.model, self.tokenizer
        self.places: list[tuple[int, Targets]] = []  # a dialogue, and what one of its windows answers
        self.unlabelled = 0
        for number, record in enumerate(self.records()):
            targets = self.targets_of(record)
            self.unlabelled += not targets
            groups = [[turn] for turn in targets]
            if model.config.turn_causal and len(targets) > 1:
                groups = [each.answered for each in model.windows(tokenizer, tokenizer.encode_turns(record), targets)]
            self.places += [(number, {turn: targets[turn] for turn in group}) for group in groups]

    def __len__(self) -> int:
        return len(self.places)

    def targets(self, index: int) -> list[Any]:
        return list(self.places[index][1].values())

    def draw(self, index: int, generator: np.random.Generator) -> Item:
        number, targets = self.places[index]
        # One message more, as a tagged system turn is read with the user turn after it.
        messages = to_record(self.dialogues[number])["messages"][: max(targets) + 2]
        (window,) = self.model.windows(self.tokenizer, self.tokenizer.encode_turns(messages), targets)
        return Item(number, window, self.targets(index), generator)

    def collate(self, examples: list[Item]) -> Batch:
        inputs = self.model.inputs([item.window for item in examples])
        batch = TaskBatch(inputs | self.encode_targets(examples, inputs))
        batch.items_ = examples
        return batch
