"""Dialogues as lists of messages: our records, OpenAI-style logs and ShareGPT, in JSON, JSON Lines or a table."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from typing import Any

from ..chat_logs import MESSAGES_KEYS, has_assistant, in_our_terms, is_message, messages_of
from ..columns import CONVERSATION, SPLIT, given_columns, is_among
from ..files import DataFile
from ..records import DataError, Record
from ..roles import Roles
from ..sheets import skip_beside_wrapper, wrapped_items
from ..tables import Table, cell_text, cell_value, find_tables, is_blank, skip_the_rest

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
    return any(map(_is_dialogue, file.first_values)) or (file.is_json_lines and not file.first_values)


def _messages_key(file: DataFile) -> str | None:
    return given_columns(file.options.columns).get("messages")


def _is_dialogue(value: Any) -> bool:
    messages = messages_of(value)
    if not (isinstance(messages, list) and messages and is_message(first := messages[0])):
        return False
    # Published corpora have lists of turns too, and a table of turns names each one's conversation.
    keys = [key for key in first if is_among(key, CONVERSATION)]
    return (isinstance(value, dict) or "from" in first or "role" in first) and all(
        message.get(key) == first[key] for key in keys for message in messages if isinstance(message, dict)
    )


def _wrapped_dialogues(file: DataFile) -> list[Any] | None:
    items, key = wrapped_items(file), _messages_key(file) or "messages"
    is_wrapped = items and any(_is_dialogue(item) or (isinstance(item, dict) and key in item) for item in items[:50])
    return items if is_wrapped else None


def _has_messages(table: Table) -> bool:
    positions = table.candidates(_COLUMNS).get("messages", ())
    cells = (cell for position in positions for cell in table.first_cells(position))
    return any(isinstance(cell, list) or "".join(str(cell)[:40].split()).startswith("[{") for cell in cells)


def read(file: DataFile) -> Iterator[tuple[str, Callable[[], Record]]]:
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
        return True

    def convert(place: str, dialogue: Any) -> Record:
        return in_our_terms(prepare(dialogue), roles, system_is_agent, lambda reason: file.skip(reason, place))

    for place, dialogue in dialogues(counting=True):
        yield place, partial(convert, place, dialogue)


def _rows(table: Table, counting: bool) -> Iterator[tuple[str, dict[str, Any]]]:
    for place, row in table.fields(_COLUMNS, counting):
        yield place, row | {"split": table.split} if is_blank(row.get("split")) else row


def _from_cells(row: dict[str, Any]) -> Record:
    messages = cell_value(row["messages"])
    return {
        "id": cell_text(row.get("conversation")).strip() or None,
        "split": cell_text(row["split"]).strip() or None,
        "personas": None if is_blank(row.get("personas")) else cell_value(row["personas"]),
        # `datasets` writes each of our messages as JSON text.
        "messages": [cell_value(message) for message in messages] if isinstance(messages, list) else messages,
    }
