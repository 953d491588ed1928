"""Find the entries of long lists in a text, in a time that does not depend on their number."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ...configuration.synonyms import synonym_key
from ...tokenization.units import units_of

_MIN_NEAR_CHARACTERS, _MAX_ENTRY_UNITS = 8, 32


class LookupMatch(NamedTuple):
    start: int
    end: int
    kind: str
    entry: str
    is_exact: bool


def _entry_key(text: str) -> str:
    """Letter case, spaces around signs, and the form of an apostrophe make no difference."""
    return re.sub(r" ?([^\w ]) ?", r"\1", synonym_key(text).replace("’", "'"))


def _may_slip(key: str) -> bool:
    return len(key) >= _MIN_NEAR_CHARACTERS and not any(map(str.isdecimal, key))  # a near number is another


def _halves(key: str, length: int) -> tuple[tuple[int, int, str], ...]:
    """One slip in a text of this length leaves one of these two parts as it was."""
    return (length, 0, key[: length // 2]), (length, 1, key[-((length - 1) // 2) :])


def _is_one_slip(typed: str, key: str) -> bool:
    at = next(
        (place for place, pair in enumerate(zip(typed, key, strict=False)) if pair[0] != pair[1]),
        min(len(typed), len(key)),
    )
    typed, key = typed[at:], key[at:]
    return typed[1:] in (key, key[1:]) or typed == key[1:] or typed == key[1::-1] + key[2:]


def _slips(typed: str, letters: Iterable[str]) -> Iterator[str]:
    for before, after in ((typed[:at], typed[at:]) for at in range(len(typed) + 1)):
        yield from (before + after[1:], before + after[1::-1] + after[2:])
        yield from (before + letter + rest for letter in letters for rest in (after, after[1:]))


class LookupTable:
    def __init__(self, lookups: Mapping[str, Iterable[str]]) -> None:
        self._entries: dict[str, dict[str, str]] = defaultdict(dict)  # by key and kind
        self._near: dict[tuple[int, int, str], list[str]] = defaultdict(list)
        for kind, entries in lookups.items():
            for entry in entries:
                self._entries[_entry_key(entry)].setdefault(kind, entry)
        for key in self._entries:
            if _may_slip(key):
                for half in _halves(key, len(key)):
                    self._near[half].append(key)
        self._letters = set("".join(self._entries))
        self._longest = max(map(len, self._entries), default=0) + 1

    def _near_key(self, typed: str) -> str | None:
        """Return the one entry that lies a slip away."""
        halves = (half for length in range(len(typed) - 1, len(typed) + 2) for half in _halves(typed, length))
        groups = [self._near.get(half, ()) for half in halves]
        if 4 * sum(map(len, groups)) > len(typed) * len(self._letters):  # as many entries end in "primary school"
            groups = [[key for key in _slips(typed, self._letters) if key in self._entries and _may_slip(key)]]
        keys = {key for group in groups for key in group if _is_one_slip(typed, key)}
        return keys.pop() if len(keys) == 1 else None

    def find(self, text: str, unknown: Sequence[tuple[int, int]]) -> Iterator[LookupMatch]:
        """Yield the matches of whole words. A near one needs an `unknown` word: "shopping" is not "shipping"."""
        units, is_unknown = units_of(text), bytearray(len(text))
        for start, end in unknown:
            is_unknown[start:end] = b"\1" * (end - start)
        for first, (start, _) in enumerate(units):
            if is_inside_word(text, start):
                continue
            for _, end in units[first : first + _MAX_ENTRY_UNITS]:
                if len(typed := _entry_key(text[start:end])) > self._longest:
                    break
                if is_inside_word(text, end):
                    continue
                may_be_near = len(typed) >= _MIN_NEAR_CHARACTERS - 1 and typed[0].isalpha() and typed[-1].isalpha()
                key = (
                    typed
                    if typed in self._entries
                    else may_be_near and any(is_unknown[start:end]) and self._near_key(typed)
                )
                for kind, entry in self._entries[key].items() if key else ():
                    yield LookupMatch(start, end, kind, entry, key == typed)


def is_inside_word(text: str, place: int) -> bool:
    """Tell whether a place lies inside a word such as "A12", in a script that has spaces."""
    return 0 < place < len(text) and all(each.isalnum() and each < "\u0e00" for each in text[place - 1 : place + 1])
