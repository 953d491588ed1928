"""What a dialogue is: its messages, what their roles mean, and its exchanges."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NotRequired, TypedDict, cast

from .errors import DataError

Json = str | int | float | bool | None | Sequence["Json"] | Mapping[str, "Json"]
# What callers may give: one user turn, a list of messages, or a record.
Dialogue = str | Sequence[Mapping[str, object]] | Mapping[str, object]


class Message(TypedDict):
    """A checked message, whose role is `user` or `assistant`."""

    role: str
    content: str
    speaker: NotRequired[str]
    intent: NotRequired[str]
    acts: NotRequired[list[str]]
    state: NotRequired[Mapping[str, Json]]
    persona_related: NotRequired[bool]


class Record(TypedDict):
    """A checked dialogue."""

    id: str | None
    split: str | None
    personas: Mapping[str, Mapping[str, Json] | None] | None
    messages: list[Message]


def system_is_agent(roles: Sequence[str]) -> bool:
    """Whether `system` names the agent, as in research corpora. Otherwise it gives instructions, which are left out.

    It is the agent when there is no `assistant`, unless it speaks only before the user's first turn.
    """
    return "assistant" not in roles and ("user" not in roles or "system" in roles[roles.index("user") :])


def messages_of(dialogue: Dialogue) -> list[Message]:
    """The user and assistant messages of a record, a list of messages, or a string (one user turn)."""
    if isinstance(dialogue, str):
        return [{"role": "user", "content": dialogue}]
    messages = dialogue.get("messages") if isinstance(dialogue, Mapping) else dialogue
    if not isinstance(messages, Sequence) or not messages:
        raise DataError('A dialogue is a string, a list of one or more messages, or a record with such "messages".')
    roles = []
    for number, message in enumerate(messages, 1):
        if not isinstance(message, Mapping) or not isinstance(message.get("content"), str):
            raise DataError(f'Message {number} must look like {{"role": "user", "content": "Hello"}}: {message!r}')
        roles.append(str(message.get("role")).lower())
        if roles[-1] not in ("user", "assistant", "system"):
            raise DataError(f'Message {number} has the role {message.get("role")!r}; use "user" or "assistant".')
    is_agent = system_is_agent(roles)
    return [
        cast(Message, {**message, "role": "user" if role == "user" else "assistant"})
        for message, role in zip(messages, roles, strict=True)
        if role != "system" or is_agent
    ]


def exchanges(roles: Sequence[str]) -> list[range]:
    """The turns of each exchange: an assistant turn with the user turn right after it, or else one turn alone."""
    starts = [turn for turn, role in enumerate(roles) if not (turn and role == "user" and roles[turn - 1] != "user")]
    return [range(start, end) for start, end in pairwise([*starts, len(roles)])]
