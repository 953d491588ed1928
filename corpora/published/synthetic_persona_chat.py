"""Synthetic-Persona-Chat: a CSV file whose cells hold two personas and a conversation, a sentence or turn a line."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ...errors import DataError
from ..io.files import DataFile
from .two_people import roles_of

_COLUMNS = ("user 1 personas", "user 2 personas", "Best Generated Conversation")
_TURN = re.compile(r"User ([12]): \s*(.+)")


def detect(file: DataFile) -> bool:
    return bool(file.head) and set(_COLUMNS) <= {cell.strip('"') for cell in file.head[0].split(",")}


def read(file: DataFile) -> Iterator[tuple[str, Callable[[], dict[str, Any]]]]:
    for place, (first, second, conversation) in _rows(file):
        matches = [_TURN.match(line) for line in _filled_lines(conversation)]
        if other_lines := matches.count(None):
            file.skip('lines that do not start with "User 1: " or "User 2: "', place, other_lines)
        if turns := [(match[1], match[2]) for match in matches if match]:
            yield place, partial(_convert, {"1": _filled_lines(first), "2": _filled_lines(second)}, turns)
        else:
            file.skip("dialogues with no turn", place)


def _rows(file: DataFile) -> Iterator[tuple[str, list[str]]]:
    rows = file.csv_rows()
    place, header = next(rows, ("line 1", []))
    if not set(_COLUMNS) <= set(header):
        raise DataError(f"{file.path}, {place}: broken CSV (the header must name the columns {', '.join(_COLUMNS)}).")
    for place, row in rows:
        yield place, [row[header.index(column)] for column in _COLUMNS]


def _filled_lines(cell: str) -> list[str]:
    return [line.strip() for line in cell.split("\n") if line.strip()]


def _convert(facts: dict[str, list[str]], turns: list[tuple[str, str]]) -> dict[str, Any]:
    roles = roles_of([turns[0][0], *facts])
    return {
        "personas": {role: {"facts": facts[speaker]} for speaker, role in roles.items() if facts[speaker]} or None,
        "messages": [{"role": roles[speaker], "content": text} for speaker, text in turns],
    }
