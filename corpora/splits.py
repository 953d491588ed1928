"""Keep training and evaluation data apart."""

import random
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from .records import SPLIT_NAMES, Record

# Two dialogues that open alike for this long are one dialogue. Shorter openings are shared by stock greetings.
_OPENING_TURNS, _OPENING_CHARACTERS = 4, 100
# Runs with different seeds are compared on the same held-out dialogues.
HOLD_OUT_SEED = 0
FEWEST_TO_DIVIDE = 20

LabelsOf = Callable[[Record], Iterable[str]]


def split_of_path(path: Path) -> str | None:
    """The split that a word of the file's name gives, or else the name of its folder."""
    named = {SPLIT_NAMES[word] for word in re.findall("[a-z]+", path.name.lower()) if word in SPLIT_NAMES}
    return named.pop() if len(named) == 1 else SPLIT_NAMES.get(path.absolute().parent.name.lower())


def in_split(records: Iterable[Record], split: str) -> list[Record]:
    """The records of one split. Those without a split count as training data."""
    return [record for record in records if (record["split"] or "train") == split]


def draw(records: Sequence[Record], count: int, seed: int) -> tuple[list[Record], list[Record]]:
    """Divide records at random into at most `count` and the rest, keeping their order."""
    return _divide(records, set(random.Random(seed).sample(range(len(records)), min(count, len(records)))))


def _divide(records: Sequence[Record], chosen: set[int]) -> tuple[list[Record], list[Record]]:
    return (
        [record for index, record in enumerate(records) if index in chosen],
        [record for index, record in enumerate(records) if index not in chosen],
    )


def _labels_by_dialogue(records: Sequence[Record], labels_of: LabelsOf, seed: int) -> list[tuple[int, set[str]]]:
    order = random.Random(seed).sample(range(len(records)), len(records))
    return [(index, set(labels_of(records[index]))) for index in order]


def hold_out(
    records: Sequence[Record], share: float, most: int, labels_of: LabelsOf
) -> tuple[list[Record], list[Record]]:
    """Divide off a share of the labelled records, always the same ones, or none where they are very few.

    Every label stays in at least one of the rest, and no record that is taken has a copy among them.
    """
    labelled = [pair for pair in _labels_by_dialogue(records, labels_of, HOLD_OUT_SEED) if pair[1]]
    count = min(int(len(labelled) * share), most) if len(labelled) >= FEWEST_TO_DIVIDE else 0
    left = Counter(label for _, labels in labelled for label in labels)
    copies = Counter(map(_opening, records))
    chosen: set[int] = set()
    for index, labels in labelled:
        if len(chosen) < count and all(left[label] > 1 for label in labels) and copies[_opening(records[index])] == 1:
            chosen.add(index)
            left.subtract(labels)
    return _divide(records, chosen)


def draw_fraction(records: Sequence[Record], fraction: float, seed: int, labels_of: LabelsOf) -> list[Record]:
    """That share of the labelled dialogues, and at least one."""
    labelled = [index for index, labels in _labels_by_dialogue(records, labels_of, seed) if labels]
    return _divide(records, set(labelled[: max(round(fraction * len(labelled)), 1)]))[0]


def draw_shots(records: Sequence[Record], shots: int, seed: int, labels_of: LabelsOf) -> list[Record]:
    """Whole dialogues, drawn until every label is in `shots` of them or has no more."""
    seen: Counter[str] = Counter()
    chosen = set()
    for index, labels in _labels_by_dialogue(records, labels_of, seed):
        if any(seen[label] < shots for label in labels):
            chosen.add(index)
            seen.update(labels)
    return _divide(records, chosen)[0]


def _opening(record: Record) -> tuple[str, ...]:
    turns: list[str] = []
    for message in record["messages"]:
        turns.append(re.sub(r"\W+", "", message["content"].casefold()))
        if len(turns) >= _OPENING_TURNS and sum(map(len, turns)) >= _OPENING_CHARACTERS:
            break
    return tuple(turns)


def without_overlap(records: Iterable[Record], held_out: Iterable[Record]) -> list[Record]:
    """The records that are not in `held_out`, whatever their spacing, punctuation and letter case."""
    seen = {_opening(record) for record in held_out}
    return [record for record in records if _opening(record) not in seen]
