"""Keep training and evaluation data apart.

Records may be a list or a Dataset. A selection from a Dataset is one too, and copies no record.
"""

import hashlib
import random
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from ..dialogue import Record
from .records import SPLIT_NAMES

# Two dialogues that open alike for this long are one dialogue. Shorter openings are shared by stock greetings.
_OPENING_TURNS, _OPENING_CHARACTERS = 4, 100
# Runs with different seeds are compared on the same held-out dialogues.
HOLD_OUT_SEED = 0
FEWEST_TO_DIVIDE = 20

T = TypeVar("T")
Records = Sequence[Record]
LabelsOf = Callable[[Record], Iterable[str]]


def split_of_path(path: Path) -> str | None:
    """The split that a word of the file's name gives, or else the name of its folder."""
    named = {SPLIT_NAMES[word] for word in re.findall("[a-z]+", path.name.lower()) if word in SPLIT_NAMES}
    return named.pop() if len(named) == 1 else SPLIT_NAMES.get(path.absolute().parent.name.lower())


def take(records: Sequence[T], indices: Iterable[int]) -> Sequence[T]:
    return records.select(indices) if hasattr(records, "select") else [records[index] for index in indices]


def join(parts: Sequence[Sequence[T]]) -> Sequence[T]:
    parts = [part for part in parts if len(part)]
    if parts and all(hasattr(part, "select") for part in parts):
        from datasets import concatenate_datasets

        return parts[0] if len(parts) == 1 else concatenate_datasets(parts)
    return [record for part in parts for record in part]


def _split_column(records: Records) -> Iterable[str | None]:
    if hasattr(records, "select_columns"):  # without decoding the messages
        return (split for batch in records.select_columns("split").iter(10_000) for split in batch["split"])
    return (record["split"] for record in records)


def splits_of(records: Records) -> set[str | None]:
    return set(_split_column(records))


def in_split(records: Records, split: str) -> Records:
    """The records of one split. Those without a split count as training data."""
    if hasattr(records, "select") and {each or "train" for each in splits_of(records)} == {split}:
        return records
    return take(records, [index for index, each in enumerate(_split_column(records)) if (each or "train") == split])


def draw(records: Sequence[T], count: int, seed: int) -> tuple[Sequence[T], Sequence[T]]:
    """Divide records at random into at most `count` and the rest, keeping their order."""
    return _divide(records, set(random.Random(seed).sample(range(len(records)), min(count, len(records)))))


def _divide(records: Sequence[T], chosen: set[int]) -> tuple[Sequence[T], Sequence[T]]:
    return take(records, sorted(chosen)), take(records, [index for index in range(len(records)) if index not in chosen])


def _labels_by_dialogue(records: Records, labels_of: LabelsOf, seed: int) -> list[tuple[int, set[str]]]:
    order = random.Random(seed).sample(range(len(records)), len(records))
    labels = [set(labels_of(record)) for record in records]
    return [(index, labels[index]) for index in order]


def hold_out(records: Records, share: float, most: int, labels_of: LabelsOf) -> tuple[Records, Records]:
    """Divide off a share of the labelled records, always the same ones, or none where they are very few.

    Every label stays in at least one of the rest, and no record that is taken has a copy among them.
    """
    labelled = [pair for pair in _labels_by_dialogue(records, labels_of, HOLD_OUT_SEED) if pair[1]]
    count = min(int(len(labelled) * share), most) if len(labelled) >= FEWEST_TO_DIVIDE else 0
    left = Counter(label for _, labels in labelled for label in labels)
    identities = list(map(identity, records))
    copies = Counter(identities)
    chosen: set[int] = set()
    for index, labels in labelled:
        if len(chosen) < count and all(left[label] > 1 for label in labels) and copies[identities[index]] == 1:
            chosen.add(index)
            left.subtract(labels)
    return _divide(records, chosen)


def draw_fraction(records: Records, fraction: float, seed: int, labels_of: LabelsOf) -> Records:
    """That share of the labelled dialogues, and at least one."""
    labelled = [index for index, labels in _labels_by_dialogue(records, labels_of, seed) if labels]
    return _divide(records, set(labelled[: max(round(fraction * len(labelled)), 1)]))[0]


def draw_shots(records: Records, shots: int, seed: int, labels_of: LabelsOf) -> Records:
    """Whole dialogues, drawn until every label is in `shots` of them or has no more."""
    seen: Counter[str] = Counter()
    chosen = set()
    for index, labels in _labels_by_dialogue(records, labels_of, seed):
        if any(seen[label] < shots for label in labels):
            chosen.add(index)
            seen.update(labels)
    return _divide(records, chosen)[0]


def identity(record: Record) -> bytes:
    """A digest that is equal for two copies of a dialogue, whatever their spacing, punctuation and letter case."""
    turns: list[str] = []
    for message in record["messages"]:
        turns.append(re.sub(r"\W+", "", message["content"].casefold()))
        if len(turns) >= _OPENING_TURNS and sum(map(len, turns)) >= _OPENING_CHARACTERS:
            break
    return hashlib.blake2b(repr(turns).encode(), digest_size=8).digest()


def without_overlap(records: Records, held_out: Iterable[Record]) -> Records:
    """The records that are not in `held_out`."""
    seen = set(map(identity, held_out))
    kept = [index for index, record in enumerate(records) if identity(record) not in seen] if seen else None
    return records if kept is None or len(kept) == len(records) else take(records, kept)
