"""Check a dialogue, and return it as a record."""

import json
from collections.abc import Callable, Mapping, Sequence

from ..dialogue import EXAMPLE as EXAMPLE
from ..dialogue import Json, Message, is_learnt, listed_messages, read_messages
from ..dialogue import Record as Record
from ..errors import DataError
from .entities import are_spans, checked_entities
from .labels import normalize_label

SPLIT_NAMES = {"train": "train", "training": "train", "test": "test"}
SPLIT_NAMES |= dict.fromkeys(("dev", "val", "valid", "validate", "validation"), "dev")


def _is_names(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)


_LABELS: dict[str, tuple[str, Callable[[object], bool]]] = {
    "speaker": ("a string", lambda value: isinstance(value, str)),
    "intent": ("a string", lambda value: isinstance(value, str)),
    "acts": ("a list of strings", _is_names),
    "state": ("an object of slots and values", lambda value: isinstance(value, (dict, Mapping))),
    "persona_related": ("true or false", lambda value: isinstance(value, bool)),
}
_as_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


def split_name(name: object) -> str:
    """The usual spellings of a split, as `train`, `dev` or `test`."""
    if (split := SPLIT_NAMES.get(str(name).lower())) is None:
        raise DataError(f"the split {name!r} is unknown; use train, dev or test.")
    return split


def to_record(dialogue: object) -> Record:
    """Check a record, a list of messages or a string. Its messages are read as `messages_of` reads them."""
    messages = read_messages(listed_messages(dialogue))
    for number, message in enumerate(messages, 1):
        for key, value in message.items():
            if key in _LABELS and not _LABELS[key][1](value):
                raise DataError(f'"{key}" of message {number} must be {_LABELS[key][0]}, not {value!r}')
        if len(message) > 2:
            _normalize_labels(message)
        if "entities" in message and are_spans(spans := message["entities"]):
            try:
                message["entities"] = checked_entities(spans, message["content"])
            except DataError as error:
                raise DataError(f"message {number} {error}") from None
    fields = dialogue if isinstance(dialogue, (dict, Mapping)) else {}
    identifier, split, personas = fields.get("id"), fields.get("split"), fields.get("personas")
    record: Record = {
        "id": None if identifier is None else str(identifier),
        "split": None if split is None else split_name(split),
        "personas": None if personas is None else _checked_personas(personas),
        "messages": messages,
    }
    try:
        _as_json([record["id"], personas, [message for message in messages if len(message) > 2]]).encode()
    except UnicodeEncodeError as error:
        half = error.object[error.start]
        raise DataError(f"the record holds {half!a}, half of a cut character such as an emoji. Remove it.") from None
    return record


def _normalize_labels(message: Message) -> None:
    if "intent" in message:
        message["intent"] = normalize_label(message["intent"])
    if "<div>" in message.get("intent", ""):  # as MultiDoGO joins them
        message["intents"] = message.pop("intent").split("<div>")
    if _is_names(message.get("intents")):  # a bot's log may have its own guesses there, with their scores
        message["intents"] = list(dict.fromkeys(filter(None, map(normalize_label, message["intents"]))))
    if "acts" in message and (acts := list(map(normalize_label, message["acts"]))) != message["acts"]:
        message["acts"] = list(dict.fromkeys(acts))
    if "state" in message:
        slots = message["state"].items()
        # Arrow fills the spellings that only other messages have with None.
        filled = {normalize_label(str(slot)): value for slot, value in slots if value is not None}
        message["state"] = dict.fromkeys(normalize_label(str(slot)) for slot, _ in slots) | filled


def _checked_personas(personas: object) -> Mapping[str, Mapping[str, Json] | None]:
    if not (isinstance(personas, Mapping) and all(isinstance(each, Mapping | None) for each in personas.values())):
        raise DataError('"personas" must map each speaker to attributes, as in {"assistant": {"location": "Leeds"}}')
    for key, value in (pair for persona in personas.values() for pair in (persona or {}).items()):
        if any(isinstance(item, Mapping | list) for item in (value if isinstance(value, list) else [value])):
            raise DataError(f"the persona's {key!r} must be a value or a list of values, not {value!r}")
    return personas


def reply_positions(messages: Sequence[Message]) -> list[int]:
    """Where the assistant answers the user: the places at which a dialogue can be cut into context and response."""
    return [
        position
        for position, message in enumerate(messages[1:], 1)
        if message["role"] == "assistant" and message["content"].strip() and messages[position - 1]["role"] == "user"
        if is_learnt(message)
    ]
