"""Keep training and evaluation data apart.

Records may be a list or a Dataset. A selection from a Dataset is one too, and copies no record.
"""

import hashlib
import json
import random
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, Self, TypeVar

from ..dialogue import Record
from .records import split_name

# Spaces and a sentence's punctuation, but not those of a number such as 1.5. Any other sign may carry the meaning.
_SEPARATOR = r"""[\s.,:;!?'"‘’“”«»¿¡。、।،؟\u200b-\u200f\ufe0f]"""
_SEPARATORS = re.compile(rf"(?<=\d)([.,:])(?=\d)|{_SEPARATOR}|(?<=[^\W\d])-(?=[^\W\d])")
# Runs with different seeds are compared on the same held-out dialogues.
HOLD_OUT_SEED = 0
FEWEST_TO_DIVIDE = 20

T = TypeVar("T")
Records = Sequence[Record]
LabelsOf = Callable[[Record], Iterable[str]]


def take(records: Sequence[T], indices: Iterable[int]) -> Sequence[T]:
    return records.select(indices) if hasattr(records, "select") else [records[index] for index in indices]


def join(parts: Sequence[Sequence[T]]) -> Sequence[T]:
    parts = [part for part in parts if len(part)]
    if parts and all(hasattr(part, "select") for part in parts):
        from datasets import concatenate_datasets

        return parts[0] if len(parts) == 1 else concatenate_datasets(parts)
    return [record for part in parts for record in part]


def _split_column(records: Records) -> Iterable[str | None]:
    """The records need not have been checked, so they may lack a split or spell it in another way."""
    if not hasattr(records, "select_columns"):
        names = (record.get("split") if isinstance(record, (dict, Mapping)) else None for record in records)
    elif "split" in getattr(records, "column_names", ()):  # without decoding the messages
        batches = records.select_columns("split").with_format(None).iter(10_000)
        names = (split for batch in batches for split in batch["split"])
    else:
        return [None] * len(records)
    return (None if name is None else split_name(name) for name in names)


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
    """Return a digest that is equal for two copies of a whole dialogue, whatever their spacing, stops and case."""
    texts = (unicodedata.normalize("NFKC", message["content"]).casefold() for message in record["messages"])
    turns = [_SEPARATORS.sub(r"\1", text) or text.strip() for text in texts]  # "???" is not "!"
    return hashlib.blake2b(json.dumps(turns).encode(), digest_size=8).digest()


class HeldOut(NamedTuple):
    """Tells the records that training must skip: those marked dev or test, and copies of evaluation dialogues."""

    identities: frozenset[bytes] = frozenset()
    skips_marked: bool = False

    @classmethod
    def of(cls, records: Iterable[Record]) -> Self:
        return cls(frozenset(map(identity, records)), True)

    def holds(self, record: Record) -> bool:
        is_marked = self.skips_marked and record["split"] in ("dev", "test")
        return is_marked or (bool(self.identities) and identity(record) in self.identities)


def without_overlap(records: Records, held_out: Iterable[Record]) -> Records:
    """The records that are not in `held_out`."""
    seen = set(map(identity, held_out))
    kept = [index for index, record in enumerate(records) if identity(record) not in seen] if seen else None
    return records if kept is None or len(kept) == len(records) else take(records, kept)
