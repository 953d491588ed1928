"""Dialogues as lists of messages: our records, OpenAI-style logs and ShareGPT, in JSON, JSON Lines or a table."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from ...dialogue import MESSAGES_KEYS, Dialogue, Json, Record, first_of, listed_messages, read_messages, speaker_of
from ...errors import DataError
from ..io.columns import SPLIT
from ..io.files import DataFile, Drafts
from ..io.sheets import skip_beside_wrapper, wrapped
from ..io.tables import Table, cell_text, cell_value, find_tables, is_blank, read_tables
from ..records import SPLIT_NAMES
from ..synonyms import TABLES, merge_synonyms
from .roles import Roles

_COLUMNS = {
    "messages": MESSAGES_KEYS,
    "conversation": ("id", "conversation_id dialogue_id dialog_id"),
    "split": SPLIT,
    "personas": ("personas",),
    **{key: (key,) for key in TABLES},
}


def detect(file: DataFile) -> bool:
    if not file.is_json:
        return bool(find_tables(file, _has_messages))
    # JSON Lines with no whole line to judge by is refused with its fault, not passed over.
    is_broken = file.is_json_lines and not file.first_values
    return is_broken or _has_dialogues(file, wrapped(file)[1]) or _has_dialogues(file, file.first_values)


def _has_dialogues(file: DataFile, values: list[Json]) -> bool:
    key = file.columns.get("messages", "messages")
    return any(
        key in value or opens_with_message(first_of(value, MESSAGES_KEYS))
        if isinstance(value, dict)
        else file.is_one_dialogue(value, ("role", "from"))  # published corpora have lists of turns too
        for value in values[:50]
    )


def opens_with_message(value: object) -> bool:
    return isinstance(value, list) and bool(value) and speaker_of(value[0]) is not None


def _has_messages(table: Table) -> bool:
    cells = table.first_cells_of({"messages": MESSAGES_KEYS})
    return any(isinstance(cell, list) or "".join(str(cell)[:40].split()).startswith("[{") for cell in cells)


def read(file: DataFile) -> Drafts:
    def survey() -> Iterator[list[str | None]]:
        for _, dialogue, _ in _dialogues(file.quietly()):
            with suppress(DataError):  # reported when its turn comes
                yield [roles.find(speaker_of(message) or "") for message in listed_messages(dialogue)]

    def convert(place: str, dialogue: Json, split: str | None) -> Dialogue:
        skip = partial(file.skip, place=place)
        record: dict[str, object] = {"split": split}
        messages = listed_messages(dialogue)
        for key, value in dialogue.items() if isinstance(dialogue, dict) else ():
            if value is not None and key in Record.__annotations__:
                record[key] = value
            elif key == "synonyms" and isinstance(value, dict):
                table = merge_synonyms([value]).items()
                file.list_synonyms({(kind, words): each[words] for kind, each in table for words in each})
            elif key == "entity_rules" and isinstance(value, dict):
                for kind, own in merge_synonyms([value]).items():
                    file.findings.entity_rules.setdefault(kind, {}).update(own)
            elif value is not None and value is not messages:
                skip("instructions" if key == "system" else f'values of "{key}", which is not read')
        return record | {"messages": read_messages(messages, roles.of, skip, file.options.keep_blank)}

    roles = Roles(file, survey)
    for place, dialogue, split in _dialogues(file):
        yield place, partial(convert, place, dialogue, split)


def _dialogues(file: DataFile) -> Iterator[tuple[str, Json, str | None]]:
    """Each dialogue with its place, and the split that its sheet or the key around it names."""
    if tables := [] if file.is_json else read_tables(file, _has_messages):
        for table in tables:
            for place, row in table.fields(_COLUMNS):
                with file.rejecting(place):
                    yield place, _from_cells(row), table.split
        return
    key, (wrapper, items) = file.columns.get("messages"), wrapped(file)
    values, split = file.values(), None
    if _has_dialogues(file, items):
        skip_beside_wrapper(file)
        values, split = ((f"item {n}", item) for n, item in enumerate(items, 1)), SPLIT_NAMES.get(wrapper.lower())
    for place, value in values:
        if key and isinstance(value, dict):
            value = {"messages" if name == key else name: each for name, each in value.items()}
        yield place, value, split


def _from_cells(row: dict[str, Json]) -> Json:
    messages = cell_value(row["messages"])
    return {
        "id": cell_text(row.get("conversation")).strip() or None,
        "split": cell_text(row.get("split")).strip() or None,
        "personas": None if is_blank(row.get("personas")) else cell_value(row["personas"]),
        **{key: None if is_blank(row.get(key)) else cell_value(row[key]) for key in TABLES},
        # `datasets` writes each of our messages as JSON text.
        "messages": [cell_value(message) for message in messages] if isinstance(messages, list) else messages,
    }
