"""The units of a text that an entity is made of. They follow the text alone, so offsets suit any tokenizer."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable

import numpy as np

from ..dialogue import DIRECTION_MARKS
from .windows import Turn

_UNSPACED = "\u0e00"  # from Thai on come the scripts without spaces, or with particles joined to their words
_LATER_SPACED = (("\u10a0", "\u10ff"), ("\u1c80", "\u2dff"))  # Georgian; more Latin, Greek and Cyrillic
_ASCII_UNIT = re.compile("[A-Za-z]+|[0-9]+|[!-~]")
_JOINER = "\u200d"
_SKIN_TONES, _FLAG_LETTERS = ("\U0001f3fb", "\U0001f3ff"), ("\U0001f1e6", "\U0001f1ff")


def _within(character: str, bounds: tuple[str, str]) -> bool:
    return bounds[0] <= character <= bounds[1]


def is_symbol(character: str) -> bool:
    """Tell whether this is an emoji or the like. One that is newer than Python's tables has no category."""
    return unicodedata.category(character) in ("So", "Sk", "Cn")


def _kind(character: str) -> str | None:
    """Return a character's kind. Neighbouring characters of one kind form a unit."""
    if character.isalpha() and (character < _UNSPACED or any(_within(character, each) for each in _LATER_SPACED)):
        return "letter"
    return "digit" if character.isdecimal() else None


def units_of(text: str) -> list[tuple[int, int]]:
    """Return the span of each word, number, sign and emoji, and of each character of a script without spaces."""
    return [found.span() for found in _ASCII_UNIT.finditer(text)] if text.isascii() else _units_of_any_script(text)


def _units_of_any_script(text: str) -> list[tuple[int, int]]:
    units: list[tuple[int, int]] = []
    for place, character in enumerate(text):
        category, start = unicodedata.category(character), units[-1][0] if units and units[-1][1] == place else None
        is_mark = category[0] == "M" or category == "Cf" or _within(character, _SKIN_TONES)
        if start is not None and (
            (is_mark and character != "\u200b")
            or (_kind(character) is not None and _kind(character) == _kind(text[start]))
            or (category == "So" and text[place - 1] == _JOINER)
            or (start == place - 1 and all(_within(each, _FLAG_LETTERS) for each in text[start : place + 1]))
        ):
            units[-1] = (start, place + 1)
        elif not character.isspace() and category not in ("Cc", "Cf"):
            units.append((place, place + 1))
    return [(start, start + len(text[start:end].rstrip(DIRECTION_MARKS))) for start, end in units]


def units_in(turn: Turn) -> np.ndarray:
    """Return [units, 5]: start, end, first and last token in `turn.ids`, and rank among the units that share those.

    Those that have no token are left out, as when a window has cut them off.
    """
    if "units" not in turn.cached:
        starts, ends = ([each[side] for each in turn.offsets] for side in (0, 1))
        rows: list[tuple[int, int, int, int, int]] = []
        begin, stop = (starts[0], ends[-1]) if starts and turn.whole else (0, len(turn.text))
        for start, end in ((begin + start, begin + end) for start, end in units_of(turn.text[begin:stop])):
            if (first := bisect_right(ends, start) + 1) <= (last := bisect_left(starts, end)):
                rows.append((start, end, first, last, rows[-1][4] + 1 if rows and rows[-1][3] == last else 0))
        turn.cached["units"] = None, np.array(rows, dtype=np.int64).reshape(-1, 5)
    return turn.cached["units"][1]


def without_attached_symbols(text: str) -> str:
    """Replace each emoji that touches a word by spaces. WordPiece would read the two as one unknown token."""
    units, characters = units_of(text), list(text)
    run: list[tuple[int, int]] = []
    for unit, following in zip(units, [*units[1:], (-1, -1)], strict=False):
        run.append(unit)
        if following[0] != unit[1]:
            symbols = [(start, end) for start, end in run if is_symbol(text[start])]
            for start, end in symbols if len(symbols) < len(run) else ():
                characters[start:end] = " " * (end - start)
            run = []
    return "".join(characters)


def spell_symbols(text: str, is_unknown: Callable[[str], bool]) -> tuple[str, list[tuple[int, int]]]:
    """Replace each unknown emoji by its Unicode name. Also return the span of `text` that each character stands for."""
    parts = [(character, (place, place + 1)) for place, character in enumerate(text)]
    for start, end in reversed(units_of(text)):
        if is_symbol(text[start]) and is_unknown(text[start:end]):
            symbols = [each for each in text[start:end] if is_symbol(each) and not _within(each, _SKIN_TONES)]
            names = " ".join(unicodedata.name(each, f"{ord(each):x}") for each in symbols or text[start]).lower()
            parts[start:end] = [(f" {names} ", (start, end))]
    return "".join(part for part, _ in parts), [source for part, source in parts for _ in part]
