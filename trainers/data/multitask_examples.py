"""The examples of several heads, grouped so that a dialogue is encoded once for all of them."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Self

import numpy as np

from ..tasks.base import Item
from .examples import Batch, Dialogues, Examples
from .task_examples import TaskExamples

if TYPE_CHECKING:
    from ...modeling_tod.multitask import TodBertForMultiTask

Bundle = list[tuple[str, Item[object]]]  # each with its job
TEXT_GROUP_SIZE = 8
_DIALOGUES_PER_TEXT_GROUP, _MAX_PASSES = 4, 8


@lru_cache(maxsize=_MAX_PASSES)
def _shuffled(count: int, seed: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch, 2]).permutation(count)


def by_task(bundles: Sequence[Bundle]) -> dict[str, list[Item[object]]]:
    items: dict[str, list[Item[object]]] = {}
    for job, item in (pair for bundle in bundles for pair in bundle):
        items.setdefault(job, []).append(item)
    return items


class MultiTaskExamples(Examples[Bundle]):
    """An example is all that the heads ask of one dialogue, or of a few single texts, grouped anew each epoch.

    Beside many dialogues, an epoch of training passes over few texts several times, so that most steps have some.
    """

    def __init__(
        self,
        dialogues: Dialogues,
        seed: int,
        model: "TodBertForMultiTask",
        parts: Mapping[str, TaskExamples],
        training: bool = False,
    ) -> None:
        super().__init__(dialogues, seed)
        self.model, self.parts, self.training = model, parts, training
        dialogue_keys: dict[int, list[tuple[str, int]]] = {}
        text_keys: dict[int, list[tuple[str, int]]] = {}
        for job, examples in parts.items():
            records = list(examples.records())  # the heads hold the same objects
            for index, (number, _) in enumerate(examples.places):
                record = records[number]
                keys = text_keys if len(record["messages"]) == 1 else dialogue_keys
                keys.setdefault(id(record), []).append((job, index))
        self._dialogues, self._texts = list(dialogue_keys.values()), list(text_keys.values())
        self._groups = math.ceil(len(self._texts) / TEXT_GROUP_SIZE)
        wanted = len(self._dialogues) // _DIALOGUES_PER_TEXT_GROUP // max(self._groups, 1)
        self._passes = min(max(wanted, 1), _MAX_PASSES) if training else 1

    def over(self, dialogues: Dialogues) -> Self:
        parts = {job: examples.over(dialogues) for job, examples in self.parts.items()}
        return type(self)(dialogues, self.seed, self.model, parts, self.training)

    def __len__(self) -> int:
        return len(self._dialogues) + self._passes * self._groups

    def __getitem__(self, key: tuple[int, int]) -> Bundle:
        epoch, index = key
        if index < len(self._dialogues):
            keys = self._dialogues[index]
        else:
            done, group = divmod(index - len(self._dialogues), self._groups)
            epoch, start = epoch * self._passes + done, group * TEXT_GROUP_SIZE
            drawn = _shuffled(len(self._texts), self.seed, epoch)[start : start + TEXT_GROUP_SIZE]
            keys = [each for number in drawn for each in self._texts[number]]
        return [(job, self.parts[job][epoch, own]) for job, own in keys]

    def collate(self, examples: list[Bundle]) -> Batch:
        return self.model.join_batches(
            {job: self.parts[job].collate(items) for job, items in by_task(examples).items()}
        )
