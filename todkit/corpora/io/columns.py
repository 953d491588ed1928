"""Which column of a table holds what: the usual names, and those that the user gives."""

from collections.abc import Mapping, Sequence

from ...dialogue import plain_name
from ...errors import DataError

# For each field, groups of names. An earlier group wins, and two columns from one group are ambiguous.
Names = Mapping[str, Sequence[str]]

CONVERSATION = (
    "conversation_id conv_id convo_id dialogue_id dialog_id dial_id conversation dialogue dialog conv",
    "session_id session chat_id chat thread_id thread ticket_id call_id case_id",
)
SPLIT = ("split", "data_split")
_FIELDS = "conversation speaker text order split intent intents entities acts state messages answer transcript id"
_FIELDS += " reply_to"
_OTHER_SPELLINGS = {"label": "intent", "role": "speaker", "content": "text", "question": "text"}


def given_columns(columns: Mapping[str, str]) -> dict[str, str]:
    given = {_OTHER_SPELLINGS.get(key.lower(), key.lower()): str(name) for key, name in columns.items()}
    if unknown := [key for key in given if key not in _FIELDS.split()]:
        raise DataError(
            f"--columns has no field {unknown[0]!r}. The fields are {', '.join(_FIELDS.split())}; "
            "write the field first and then your column's name, as in --columns text=Body."
        )
    return given


def is_among(name: str, groups: Sequence[str]) -> bool:
    return plain_name(name) in " ".join(groups).replace("_", "").split()


def candidates(header: Sequence[str], names: Names, given: Mapping[str, str]) -> dict[str, list[int]]:
    """The positions of the columns that may hold each field, for the fields that have any."""
    plain = [plain_name(name) for name in header]
    found = {
        field: [position for position, cell in enumerate(header) if cell == name]
        or [position for position, cell in enumerate(plain) if cell and cell == plain_name(name)]
        for field, name in given.items()
        if field in names
    }
    for field, groups in names.items():
        if field not in given:
            used = {position for positions in found.values() for position in positions}
            free = [(position, cell) for position, cell in enumerate(plain) if position not in used]
            wanted = (group.replace("_", "").split() for group in groups)
            matches = ([position for position, cell in free if cell in group] for group in wanted)
            found[field] = next(filter(None, matches), [])
    return {field: positions for field, positions in found.items() if positions}
