"""A table with one row for each turn, as help desks and databases export conversations."""

import re
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from ...dialogue import Json, Skip, read_message, usual_role
from ...errors import DataError
from ..entities import checked_entities
from ..findings import short_list
from ..io.columns import CONVERSATION, SPLIT, Names
from ..io.files import DataFile, Drafts
from ..io.tables import Table, cell_text, cell_value, find_tables, is_blank, likeliest_table, read_tables
from .conversations import ORDER, Conversation, conversation_names, conversation_of
from .label_columns import entities_in, entity_column, intent_names
from .roles import Roles, roles_remedy

COLUMNS: Names = {
    "conversation": CONVERSATION,
    "speaker": (
        "role speaker_role sender_role author_role speaker_type sender_type author_type",
        "speaker",
        "sender author from who participant speaker_name sender_name author_name",
    ),
    "name": ("speaker", "speaker_name"),  # beside a column of roles
    "text": ("text utterance content message message_text", "sentence value"),
    "order": ORDER,
    "split": SPLIT,
    "intent": ("intent", "label"),
    "acts": ("acts act dialogue_acts dialogue_act dialog_acts dialog_act",),
    "state": ("dialogue_state dialog_state belief_state", "state"),
}
REQUIRED = ("conversation", "speaker", "text")
_MOST_SPEAKERS_NAMED = 100


def role_columns(table: Table) -> list[str]:
    """The columns of any name whose first cells are all roles, with both sides among them."""
    roles = ({usual_role(str(cell)[:30]) for cell in table.first_cells(at)} for at in range(len(table.header)))
    return [table.name_at(at) for at, found in enumerate(roles) if None not in found and {"user", "assistant"} <= found]


def _names(table: Table) -> Names:
    """The usual names, amended by what this table's cells show."""
    names, given = dict(COLUMNS), table.file.columns
    names["conversation"] = conversation_names(table)
    names["speaker"] = [*COLUMNS["speaker"], *role_columns(table)]
    # In a help desk's export, `state` is "open" or "Ohio".
    states = table.first_cells_of({"state": ("state",)})
    if states and "state" not in given and not any(re.search("[{=]", str(cell)) for cell in states):
        names["state"] = COLUMNS["state"][:1]
    return names


def _has(table: Table, *fields: str) -> bool:
    return set(fields) <= table.candidates(_names(table)).keys()


def detect(file: DataFile) -> bool:
    return bool(find_tables(file, lambda table: _has(table, *REQUIRED)))


def missing_columns(table: Table) -> str:
    found = table.candidates(_names(table))
    missing = [name for name in REQUIRED if name not in found] or ["conversation"]
    return table.lacks(f"found no {' or '.join(missing)} column", ",".join(f"{name}=NAME" for name in missing))


def read(file: DataFile) -> Drafts:
    tables = read_tables(file, lambda table: _has(table, *REQUIRED))
    if not tables and (tables := read_tables(file, lambda table: _has(table, "speaker", "text"))):
        file.note("has no conversation column, and was read as one conversation.")
    if not tables:
        table = likeliest_table(file, COLUMNS)
        raise DataError(missing_columns(table) if table else f"{file.path} holds no table with a header and rows.")
    for table in tables:
        for conversation in _conversations(table, Roles(file, partial(_roles_by_conversation, table))):
            yield from conversation.finished(table)


def _roles_by_conversation(table: Table) -> Iterator[list[str]]:
    for conversation in _conversations(table.quietly(), Roles(table.file)):
        yield [message["role"] for _, message in conversation.turns]


def _rows(table: Table, names: Names) -> Iterator[tuple[str, dict[str, Json]]]:
    """Where only the first row of each conversation has its id, as in a copy of merged cells, the others get it too."""
    found = table.candidates(names).get("conversation", [])
    ids = [str(cell) for at in found for cell in table.first_cells(at)]
    if fills := len(table.first_rows) - 1 > len(ids) == len(set(ids)) > 0:
        table.file.note("names each conversation once, so a row without one was read as part of the one above.")
    above: Json = None
    for place, row in table.fields(names):
        if fills:
            above = row["conversation"] = above if is_blank(row["conversation"]) else row["conversation"]
        yield place, row


def _last_rows(table: Table, names: Names, roles: Roles) -> dict[str | None, int]:
    """A first pass, for the last row of each conversation, which also checks that the two sides can be told apart."""
    last_rows, present = {}, set()
    unknown: dict[str, str] = {}
    for index, (place, row) in enumerate(_rows(table.quietly(), names)):
        last_rows[conversation_of(row)] = index
        with suppress(DataError):  # the second pass reports it
            if (speaker := cell_text(row["speaker"]).strip()) and not is_blank(row["text"]):
                present.add(role := roles.find(speaker))
                if role is None and len(unknown) < _MOST_SPEAKERS_NAMED:
                    unknown.setdefault(speaker, place)
    # Where both sides are known, an unknown speaker is one broken row.
    if unknown and not ("user" in present and present & {"assistant", "system"}):
        raise DataError(
            f"{table.file.path}, {next(iter(unknown.values()))}: cannot tell the user from the assistant among the "
            f"speakers {short_list(unknown)}. {roles_remedy(unknown, 'user' in present)}"
        )
    return last_rows


def _conversations(table: Table, roles: Roles) -> Iterator[Conversation]:
    """Conversations in the order of their first rows, each given up as soon as it and those before it are complete."""
    file, names = table.file, {**intent_names(table, _names(table)), **entity_column(table)}
    last_rows = _last_rows(table, names, roles)
    waiting: OrderedDict[str | None, Conversation] = OrderedDict()
    for index, (place, row) in enumerate(_rows(table, names)):
        if (key := conversation_of(row)) not in waiting:
            waiting[key] = Conversation(key, place)
        with file.rejecting(place):
            _add_turn(waiting[key], row, roles, partial(file.skip, place=place))
        while waiting and last_rows[next(iter(waiting))] <= index:
            conversation = waiting.popitem(last=False)[1]
            if "order" in row and len(conversation.turns) > 1:
                conversation.put_in_order(file)
            yield conversation


def _add_turn(conversation: Conversation, row: dict[str, Json], roles: Roles, skip: Skip) -> None:
    if is_blank(row["text"]) and not roles.keeps_blank(str(row["speaker"])):
        return skip("rows without text")
    speaker, name = cell_text(row["speaker"]).strip(), cell_text(row.get("name")).strip() or None
    if conversation.id == "" or not speaker:
        raise DataError(f"the {'conversation' if speaker else 'speaker'} is empty. Fill it in, or remove that row.")
    if roles.find(speaker) is None:
        raise DataError(f"the speaker {speaker!r} is unknown. {roles_remedy([speaker], has_user=True)}")
    given = {"role": speaker, "content": cell_text(row["text"]), "speaker": name}
    if not (message := read_message(given, roles.of, skip)):
        return
    if (spans := entities_in(row)) is not None and (spans or message["role"] == "user"):
        try:  # here, so that an error names this row and not the conversation's first
            message["entities"] = checked_entities(spans, message["content"])
        except DataError as error:
            raise DataError(f"the message {error}") from None
    if intent := cell_text(row.get("intent")).strip():
        message["intent"] = intent
    if not is_blank(row.get("acts")):
        message["acts"] = _acts(row["acts"])
    if not is_blank(row.get("state")):
        message["state"] = _state(row["state"])
    conversation.add(row, message)


def _acts(cell: Json) -> list[str]:
    acts = value if isinstance(value := cell_value(cell), list) else re.split("[,;|]", cell_text(value))
    return [name for act in acts if (name := cell_text(act).strip())]


def _state(cell: Json) -> dict[str, Json]:
    if isinstance(value := cell_value(cell), dict):
        return value
    # A comma divides pairs only where another `slot=` follows it.
    pairs = [pair.partition("=") for pair in re.split(r";|,(?=[^,;=]*=)", cell_text(value)) if pair.strip()]
    if not all(slot.strip() and equals for slot, equals, _ in pairs):
        raise DataError('the state must be written as {"area": "north"} or as area=north; stars=4. Mend that row.')
    return {slot.strip(): text.strip() for slot, _, text in pairs}
