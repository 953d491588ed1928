"""Dialogues as chat products write them: OpenAI-style messages, ShareGPT, and the like."""

from collections.abc import Callable, Mapping
from typing import Any

from ...errors import DataError
from ..records import EXAMPLE
from .roles import Roles, is_personal, roles_remedy

MESSAGES_KEYS = ("messages", "conversations", "conversation")
_ROLE_KEYS = ("role", "from", "speaker", "sender", "author")
_TEXT_KEYS = ("content", "value", "text", "utterance", "message", "parts")
_CALL_KEYS = ("tool_calls", "function_call")
_RECORD_KEYS = frozenset(("id", "split", "personas", "messages"))
_TEXT_PARTS = (None, "text", "input_text", "output_text")
_LEFT_OUT = {"tool_use": "tool calls", "tool_result": "tool results"}

Skip = Callable[[str], None]  # told the reason, a plural noun phrase, for each thing that is left out


def _first_key(mapping: Mapping[str, Any], keys: tuple[str, ...]) -> str | None:
    return next((key for key in keys if mapping.get(key) is not None), None)


def is_message(value: Any) -> bool:
    return isinstance(value, Mapping) and _first_key(value, _ROLE_KEYS) is not None


def messages_of(dialogue: Any) -> Any:
    if isinstance(dialogue, Mapping):
        return dialogue.get(_first_key(dialogue, MESSAGES_KEYS))
    return dialogue


def has_assistant(dialogue: Any, roles: Roles) -> bool:
    messages = messages_of(dialogue)
    return isinstance(messages, list | tuple) and any(
        roles[str(message[_first_key(message, _ROLE_KEYS)])] == "assistant"
        for message in messages
        if is_message(message)
    )


def in_our_terms(dialogue: Any, roles: Roles, system_is_agent: Callable[[], bool], skip: Skip) -> dict[str, Any]:
    """A dialogue with our keys and roles, for `to_record` to check. `system_is_agent` is asked only if it matters."""
    messages = messages_of(dialogue)
    if not isinstance(messages, list | tuple):
        raise DataError(f'the record has no "messages" list. A valid record: {EXAMPLE}')
    converted = (_convert(message, number, roles, system_is_agent, skip) for number, message in enumerate(messages, 1))
    record: dict[str, Any] = {"messages": [message for message in converted if message is not None]}
    for key, value in dialogue.items() if isinstance(dialogue, Mapping) else ():
        if value is messages or value is None:
            continue
        if key in _RECORD_KEYS:
            record[key] = value
        else:
            skip("instructions" if key == "system" else f'values of "{key}", which is not read')
    return record


def _convert(
    message: Any, number: int, roles: Roles, system_is_agent: Callable[[], bool], skip: Skip
) -> dict[str, Any] | None:
    if type(message) is dict and type(message.get("content")) is str and not roles.given:
        is_ours = message.get("role") in ("user", "assistant")
        if is_ours and "tool_calls" not in message and "function_call" not in message:
            return message
    if not is_message(message):
        raise _incomplete(number)
    role_key, text_key = _first_key(message, _ROLE_KEYS), _first_key(message, _TEXT_KEYS)
    name = str(message[role_key])
    role = roles[name]
    if role is None:
        raise DataError(
            f"message {number} has the role {name!r}, which is unknown. {roles_remedy([name], has_user=number > 1)}"
        )
    if role == "system":
        role = "assistant" if system_is_agent() else "instruction"
    if role in ("instruction", "tool"):
        skip("instructions" if role == "instruction" else "tool calls" if "call" in name.lower() else "tool results")
        return None
    calls = [call for key in _CALL_KEYS if (held := message.get(key)) for call in _as_list(held)]
    for _ in calls:
        skip("tool calls")
    content = message.get(text_key)
    if isinstance(content, list | tuple | Mapping):
        content = _text_of_parts(_as_list(content), number, skip)
    elif content is None and not calls:
        # Arrow and `datasets` write a null for a missing key, so only a message that lacks them all is incomplete.
        if not any(key in message for key in _TEXT_KEYS):
            raise _incomplete(number)
        skip("messages without text")
    if content is None or (calls and content == ""):
        return None
    others = {key: value for key, value in message.items() if key not in (role_key, text_key, "role", "content")}
    for key in _CALL_KEYS:
        others.pop(key, None)
    return {"role": role, "content": content} | ({"speaker": name.strip()} if is_personal(name) else {}) | others


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _text_of_parts(parts: list[Any], number: int, skip: Skip) -> str | None:
    texts = []
    for part in parts:
        if isinstance(part, str):
            texts.append(part)
        elif not isinstance(part, Mapping):
            raise _incomplete(number)
        elif part.get("type") in _TEXT_PARTS and isinstance(part.get("text"), str):
            texts.append(part["text"])
        else:
            skip(_LEFT_OUT.get(str(part.get("type")), "parts that are not text"))
    if not parts:
        skip("messages without text")
    return "\n".join(texts) if texts else None


def _incomplete(number: int) -> DataError:
    return DataError(f'message {number} needs a "role" and a string as "content". A valid record: {EXAMPLE}')
