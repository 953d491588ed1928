"""From labelled dialogues to batches of windows, for every task."""

from collections.abc import Mapping

import numpy as np

from ...corpora.records import to_record
from ...evaluation.tasks.base import Target
from ..tasks.base import Item, TrainingTask
from .examples import Batch, Dialogues, Examples


class TaskExamples(Examples[Item[Target]]):
    """One example per window: a labelled turn with its history, or under `turn_causal` all that fit together."""

    def __init__(self, dialogues: Dialogues, seed: int, task: TrainingTask[Target], training: bool) -> None:
        super().__init__(dialogues, seed)
        self.task, self.training, self.predictor = task, training, task.predictor
        self.index()

    def index(self) -> None:
        self.places: list[tuple[int, Mapping[int, Target]]] = []  # a dialogue, and what one of its windows answers
        self.unlabelled = 0
        for number, record in enumerate(self.records()):
            targets = self.task.evaluator.targets_of(record)
            self.unlabelled += not targets
            if self.task.config.turn_causal and len(targets) > 1:
                windows = self.task.windows(self.predictor, record["messages"], list(targets))
                self.places += [(number, {turn: targets[turn] for turn in each.answered}) for each in windows]
            else:
                self.places += [(number, {turn: target}) for turn, target in targets.items()]

    def __len__(self) -> int:
        return len(self.places)

    def draw(self, index: int, generator: np.random.Generator) -> Item[Target]:
        number, targets = self.places[index]
        # One message more, as a tagged system turn is read with the user turn after it.
        messages = to_record(self.dialogues[number])["messages"][: max(targets) + 2]
        changed = self.task.augment(messages, targets, generator) if self.training else None
        # A changed example may no longer fit in one window.
        if changed and len(windows := self.task.windows(self.predictor, changed[0], list(targets))) == 1:
            targets = changed[1]
        else:
            windows = self.task.windows(self.predictor, messages, list(targets))
        return Item(number, windows[0], list(targets.values()), generator, self.training)

    def collate(self, examples: list[Item[Target]]) -> Batch:
        return self.task.collate(examples)
