"""Keep training and evaluation data apart."""

import random
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from .records import SPLIT_NAMES, Record

# Two dialogues that open alike for this long are one dialogue. Shorter openings are shared by stock greetings.
_OPENING_TURNS, _OPENING_CHARACTERS = 4, 100


def split_of_path(path: Path) -> str | None:
    """The split that a word of the file's name gives, or else the name of its folder."""
    named = {SPLIT_NAMES[word] for word in re.findall("[a-z]+", path.name.lower()) if word in SPLIT_NAMES}
    return named.pop() if len(named) == 1 else SPLIT_NAMES.get(path.absolute().parent.name.lower())


def in_split(records: Iterable[Record], split: str) -> list[Record]:
    """The records of one split. Those without a split count as training data."""
    return [record for record in records if (record["split"] or "train") == split]


def draw(records: Sequence[Record], count: int, seed: int) -> tuple[list[Record], list[Record]]:
    """Divide records at random into at most `count` and the rest, keeping their order."""
    chosen = set(random.Random(seed).sample(range(len(records)), min(count, len(records))))
    return (
        [record for index, record in enumerate(records) if index in chosen],
        [record for index, record in enumerate(records) if index not in chosen],
    )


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
