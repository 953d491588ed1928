"""Our own format: one record per JSON line, or a JSON list of records."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from ..files import DataFile
from ..records import Record, to_record


def detect(file: DataFile) -> bool:
    return file.has_objects_with("messages") or file.has_message_lists()


def _roles(dialogue: Any) -> set[str]:
    messages = dialogue.get("messages") if isinstance(dialogue, dict) else dialogue
    if not isinstance(messages, list):
        return set()
    return {str(message.get("role")).lower() for message in messages if isinstance(message, dict)}


def read(file: DataFile) -> Iterator[tuple[str, Callable[[], Record]]]:
    @cache
    def has_assistant() -> bool:
        return any("assistant" in _roles(dialogue) for _, dialogue in file.values())

    for place, dialogue in file.values():
        yield place, partial(to_record, dialogue, "system" in _roles(dialogue) and not has_assistant())
