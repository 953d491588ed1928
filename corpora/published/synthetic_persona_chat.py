"""Synthetic-Persona-Chat: a CSV file whose cells hold two personas and a conversation, a sentence or turn a line."""

import re
from functools import partial

from ...dialogue import Dialogue
from ...errors import DataError
from ..io.files import DataFile, Drafts
from ..io.tables import Table, cell_text, find_tables
from .layouts import roles_of_equals

_COLUMNS = {"1": ["user_1_personas"], "2": ["user_2_personas"], "turns": ["best_generated_conversation"]}
_TURN = re.compile(r"User ([12]): \s*(.+)")


def _tables(file: DataFile) -> list[Table]:
    return find_tables(file, lambda table: table.candidates(_COLUMNS).keys() == _COLUMNS.keys())


def detect(file: DataFile) -> bool:
    return "Best Generated Conversation" in "".join(file.head[:1]) and bool(_tables(file))


def read(file: DataFile) -> Drafts:
    if not (tables := _tables(file)):
        raise DataError(f"{file.path}, line 1: the header must name two users' personas and their conversation.")
    for place, row in tables[0].fields(_COLUMNS):
        lines = {key: [line.strip() for line in cell_text(row[key]).split("\n") if line.strip()] for key in row}
        matches = list(map(_TURN.match, lines.pop("turns")))
        if other_lines := matches.count(None):
            file.skip('lines that do not start with "User 1: " or "User 2: "', place, other_lines)
        if turns := [(match[1], match[2]) for match in matches if match]:
            yield place, partial(_convert, lines, turns)
        else:
            file.skip("dialogues with no turn", place)


def _convert(facts: dict[str, list[str]], turns: list[tuple[str, str]]) -> Dialogue:
    roles = roles_of_equals([turns[0][0], *facts])
    return {
        "personas": {role: {"facts": facts[speaker]} for speaker, role in roles.items() if facts[speaker]} or None,
        "messages": [{"role": roles[speaker], "content": text} for speaker, text in turns],
    }
