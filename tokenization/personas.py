"""Personas as text and as attribute values."""

import re
from collections.abc import Iterator, Mapping, Sequence

from ..dialogue import Dialogue, Json, Message, usual_role
from ..errors import UsageError

FACTS = "facts"
Persona = Mapping[str, Json] | Sequence[str] | None  # attributes, or only facts


def as_persona(persona: Persona) -> dict[str, list[str]]:
    """Return each key's non-empty values as strings, with the keys in a fixed order. Text or a list means facts."""
    if isinstance(persona, str | list | tuple):
        persona = {FACTS: persona}
    if not isinstance(persona, Mapping | None):
        raise UsageError(
            f'A persona looks like {{"location": "Leeds", "facts": ["I have two cats."]}}, not {persona!r}.'
        )
    cleaned = {}
    for key, value in sorted((persona or {}).items(), key=lambda item: (item[0] == FACTS, str(item[0]))):
        values = value if isinstance(value, list | tuple) else [value]
        if any(isinstance(each, Mapping | list | tuple) for each in values):
            raise UsageError(f"The persona's {key!r} must be a value or a list of values, not {value!r}.")
        values = [("yes" if each else "no") if isinstance(each, bool) else each for each in values]
        if texts := [text for each in values if each is not None and (text := str(each).strip())]:
            cleaned[str(key)] = list(dict.fromkeys(texts))
    return cleaned


def read_persona(text: str) -> dict[str, list[str]]:
    """Parse lines, or parts divided by `;`. A part is `key=value,value` or else a fact.

    Of several lines, only one with a `key=` is divided: "Returns are free; sale items are not" is one fact.
    """
    persona: dict[str, list[str]] = {}
    lines = text.strip().splitlines()
    for part in (
        part for line in lines for part in (re.split("[;；]", line) if "=" in line or not lines[1:] else [line])
    ):
        key, equals, values = (piece.strip() for piece in part.partition("="))
        if equals and key.isidentifier():
            persona.setdefault(key, []).extend([values] if key == FACTS else re.split("[,，]", values))
        else:
            persona.setdefault(FACTS, []).append(part)
    return as_persona(persona)


def persona_of(dialogue: Dialogue, message: Message) -> dict[str, list[str]]:
    """Return the persona of a message's speaker. A record keys its `personas` by speaker, else by role."""
    personas = (dialogue.get("personas") if isinstance(dialogue, Mapping) else None) or {}
    if not isinstance(personas, Mapping):
        raise UsageError('"personas" must map each speaker to attributes, as in {"assistant": {"location": "Leeds"}}.')
    own = personas.get(message.get("speaker"))
    by_role = {usual_role(str(key)): persona for key, persona in personas.items() if persona is not None}
    by_role.setdefault("assistant", by_role.get("system"))  # as the role `system` is the agent
    return as_persona(by_role.get(message["role"]) if own is None else own)


def next_responder(dialogue: Dialogue, messages: Sequence[Message]) -> dict[str, list[str]]:
    """Return the persona that answers: that of the assistant who spoke last, else the one keyed `assistant`."""
    spoken = [message for message in messages if message["role"] == "assistant"]
    return persona_of(dialogue, spoken[-1] if spoken else {"role": "assistant", "content": ""})


def persona_lines(persona: Persona) -> Iterator[str]:
    """Yield the key-value sequence: `key: value, value` for each attribute, then each fact."""
    for key, values in as_persona(persona).items():
        yield from values if key == FACTS else [f"{key}: {', '.join(values)}"]
