"""The record: one dialogue as a plain dict."""

import json
from collections.abc import Mapping
from typing import Any

from ..errors import DataError

Record = dict[str, Any]

EXAMPLE = (
    '{"messages": [{"role": "user", "content": "A taxi, please."}, {"role": "assistant", "content": "Where to?"}]}'
)
ROLES = ("user", "assistant", "system")
SPLIT_NAMES = {
    "train": "train",
    "training": "train",
    "dev": "dev",
    "val": "dev",
    "valid": "dev",
    "validate": "dev",
    "validation": "dev",
    "test": "test",
}

_as_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


def _is_texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


_LABELS = {
    "speaker": ("a string", lambda value: isinstance(value, str)),
    "intent": ("a string", lambda value: isinstance(value, str)),
    "acts": ("a list of strings", _is_texts),
    "state": ("an object of slots and values", lambda value: isinstance(value, Mapping)),
    "persona_related": ("true or false", lambda value: isinstance(value, bool)),
}


def split_name(name: Any) -> str:
    """The usual spellings of a split, as `train`, `dev` or `test`."""
    if str(name).lower() not in SPLIT_NAMES:
        raise DataError(f"the split {name!r} is unknown; use train, dev or test.")
    return SPLIT_NAMES[name.lower()]


def to_record(dialogue: Any, system_is_agent: bool | None = None) -> Record:
    """Check a record, a list of messages or a string, and return it as a record whose roles are user and assistant.

    The role `system` is the agent if `system_is_agent`, and else an instruction, which is left out. By default it is
    the agent when no message has the role `assistant`.
    """
    if type(dialogue) is not dict:  # a corpus may have millions of records, and `isinstance(_, Mapping)` is slow
        if isinstance(dialogue, str):
            dialogue = [{"role": "user", "content": dialogue}]
        if isinstance(dialogue, list | tuple):
            dialogue = {"messages": dialogue}
        elif not isinstance(dialogue, Mapping):
            dialogue = {}
    if not isinstance(dialogue.get("messages"), (list, tuple)):
        raise DataError(f'the record has no "messages" list. A valid record: {EXAMPLE}')
    messages = [
        message.copy() if is_plain(message) else _to_message(message, number)
        for number, message in enumerate(dialogue["messages"], 1)
    ]
    if "system" in (roles := [message["role"] for message in messages]):
        if system_is_agent or (system_is_agent is None and "assistant" not in roles):
            messages = [each | {"role": "assistant"} if each["role"] == "system" else each for each in messages]
        else:
            messages = [message for message in messages if message["role"] != "system"]
    identifier, split, personas = dialogue.get("id"), dialogue.get("split"), dialogue.get("personas")
    if personas is not None:
        _check_personas(personas)
    record = {
        "id": None if identifier is None else str(identifier),
        "split": None if split is None else split_name(split),
        "personas": personas,
        "messages": messages,
    }
    _check_characters(record)
    return record


def is_plain(message: Any) -> bool:
    """Whether a message is a role and a text in our own spelling, and nothing else."""
    return (
        type(message) is dict
        and len(message) == 2
        and message.get("role") in ("user", "assistant")
        and type(message.get("content")) is str
    )


def _check_personas(personas: Any) -> None:
    if not (isinstance(personas, Mapping) and all(isinstance(each, Mapping | None) for each in personas.values())):
        raise DataError('"personas" must map each speaker to attributes, as in {"assistant": {"location": "Leeds"}}')
    for key, value in (pair for persona in personas.values() for pair in (persona or {}).items()):
        if any(isinstance(item, Mapping | list) for item in (value if isinstance(value, list) else [value])):
            raise DataError(f"the persona's {key!r} must be a value or a list of values, not {value!r}")


def _check_characters(record: Record) -> None:
    texts = [message["content"] if len(message) == 2 else _as_json(message) for message in record["messages"]]
    try:
        "".join([record["id"] or "", _as_json(record["personas"]) if record["personas"] else "", *texts]).encode()
    except UnicodeEncodeError as error:
        half = error.object[error.start]
        raise DataError(f"the text holds {half!a}, half of a cut character such as an emoji; remove it") from None


def _to_message(message: Any, number: int) -> Record:
    if not isinstance(message, (dict, Mapping)) or not isinstance(message.get("content"), str):
        raise DataError(f'message {number} needs a "role" and a string as "content". A valid record: {EXAMPLE}')
    role = str(message.get("role")).lower()
    if role not in ROLES:
        raise DataError(f'message {number} has the role {message.get("role")!r}; use "user" or "assistant"')
    # Arrow fills the keys that a message lacks with None.
    checked = {key: value for key, value in message.items() if value is not None}
    checked["role"] = role
    for key, (expected, is_valid) in _LABELS.items():
        if key in checked and not is_valid(checked[key]):
            raise DataError(f'"{key}" of message {number} must be {expected}, not {checked[key]!r}')
    return checked


def reply_positions(messages: list[Record]) -> list[int]:
    """Where the assistant answers the user: the places at which a dialogue can be cut into context and response."""
    return [
        position
        for position, message in enumerate(messages[1:], 1)
        if message["role"] == "assistant" and message["content"].strip() and messages[position - 1]["role"] == "user"
    ]
