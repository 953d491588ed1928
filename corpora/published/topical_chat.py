"""Topical-Chat: one JSON object that maps ids to conversations."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ...errors import DataError
from ..io.files import DataFile
from .two_people import roles_of


def detect(file: DataFile) -> bool:
    return any(
        isinstance(turn, dict) and "message" in turn and "agent" in turn
        for _, conversation in file.first_entries()
        if isinstance(conversation, dict) and isinstance(conversation.get("content"), list)
        for turn in conversation["content"]
    )


def read(file: DataFile) -> Iterator[tuple[str, Callable[[], dict[str, Any]]]]:
    for place, conversations in file.values():
        if not isinstance(conversations, dict):
            raise DataError(f"{file.path}, {place}: Topical-Chat is one JSON object that maps ids to conversations.")
        for identifier, conversation in conversations.items():
            yield f"conversation {identifier}", partial(_convert, identifier, conversation)


def _convert(identifier: str, conversation: Any) -> dict[str, Any]:
    turns = conversation["content"]
    roles = roles_of([turn["agent"] for turn in turns])
    return {
        "id": identifier,
        "messages": [{"role": roles[turn["agent"]], "content": turn["message"].strip()} for turn in turns],
    }
