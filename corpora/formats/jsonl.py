"""Dialogues as lists of messages: our records, OpenAI-style logs and ShareGPT, in JSON, JSON Lines or a table."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from typing import Any

from ...errors import DataError
from ..io.columns import SPLIT, given_columns
from ..io.files import DataFile
from ..io.sheets import skip_beside_wrapper, wrapped_items, wrapper_key
from ..io.tables import Table, cell_text, cell_value, find_tables, is_blank, skip_the_rest
from ..records import SPLIT_NAMES
from .chat_logs import MESSAGES_KEYS, has_assistant, in_our_terms, is_message, messages_of
from .roles import Roles

_COLUMNS = {
    "messages": MESSAGES_KEYS,
    "conversation": ("id", "conversation_id dialogue_id dialog_id"),
    "split": SPLIT,
    "personas": ("personas",),
}


def detect(file: DataFile) -> bool:
    if not file.is_json:
        return bool(find_tables(file, _has_messages))
    key = _messages_key(file)
    if (items := _wrapped_dialogues(file)) is not None:
        return bool(items)
    if file.has_objects_with(key or "messages") or file.has_message_lists():
        return True
    # JSON Lines with no whole line to judge by is refused with its fault, not passed over.
    return any(_is_dialogue(file, value) for value in file.first_values) or (
        file.is_json_lines and not file.first_values
    )


def _messages_key(file: DataFile) -> str | None:
    return given_columns(file.options.columns).get("messages")


def _is_dialogue(file: DataFile, value: Any) -> bool:
    messages = messages_of(value)
    if isinstance(value, dict):
        return isinstance(messages, list) and bool(messages) and is_message(messages[0])
    return file.is_one_dialogue(messages, ("role", "from"))  # published corpora have lists of turns too


def _wrapped_dialogues(file: DataFile) -> list[Any] | None:
    items, key = wrapped_items(file), _messages_key(file) or "messages"
    is_wrapped = items and any(
        _is_dialogue(file, item) or (isinstance(item, dict) and key in item) for item in items[:50]
    )
    return items if is_wrapped else None


def _has_messages(table: Table) -> bool:
    positions = table.candidates(_COLUMNS).get("messages", ())
    cells = (cell for position in positions for cell in table.first_cells(position))
    return any(isinstance(cell, list) or "".join(str(cell)[:40].split()).startswith("[{") for cell in cells)


def read(file: DataFile) -> Iterator[tuple[str, Callable[[], dict[str, Any]]]]:
    roles, key = Roles(file.options.roles), _messages_key(file)
    tables = [] if file.is_json else find_tables(file, _has_messages)
    items = _wrapped_dialogues(file)
    if tables:
        skip_the_rest(file, tables)
    elif items:
        skip_beside_wrapper(file)

    def dialogues(counting: bool) -> Iterator[tuple[str, Any]]:
        if tables:
            return ((place, row) for table in tables for place, row in _rows(table, counting))
        return ((f"item {number}", item) for number, item in enumerate(items, 1)) if items else file.values()

    def prepare(dialogue: Any) -> Any:
        if tables:
            return _from_cells(dialogue)
        if key and isinstance(dialogue, dict):
            return {"messages" if name == key else name: value for name, value in dialogue.items()}
        return dialogue

    @cache
    def system_is_agent() -> bool:
        for _, dialogue in dialogues(counting=False):
            with suppress(DataError):  # reported when its turn comes
                if has_assistant(prepare(dialogue), roles):
                    return False
        file.note('has no assistant, so its "system" messages were read as the agent\'s turns, not as instructions.')
        return True

    split = SPLIT_NAMES.get((wrapper_key(file) or "").lower()) if items else None

    def convert(place: str, dialogue: Any) -> dict[str, Any]:
        record = in_our_terms(prepare(dialogue), roles, system_is_agent, lambda reason: file.skip(reason, place))
        return {"split": split} | record if split else record

    for place, dialogue in dialogues(counting=True):
        yield place, partial(convert, place, dialogue)


def _rows(table: Table, counting: bool) -> Iterator[tuple[str, dict[str, Any]]]:
    for place, row in table.fields(_COLUMNS, counting):
        yield place, row | {"split": table.split} if is_blank(row.get("split")) else row


def _from_cells(row: dict[str, Any]) -> dict[str, Any]:
    messages = cell_value(row["messages"])
    return {
        "id": cell_text(row.get("conversation")).strip() or None,
        "split": cell_text(row["split"]).strip() or None,
        "personas": None if is_blank(row.get("personas")) else cell_value(row["personas"]),
        # `datasets` writes each of our messages as JSON text.
        "messages": [cell_value(message) for message in messages] if isinstance(messages, list) else messages,
    }
