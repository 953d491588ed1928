"""Frames: a user books a holiday with a wizard."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ..io.files import DataFile
from .turns import has_turns, role_of


def detect(file: DataFile) -> bool:
    return has_turns(file, "turns", ("author", "text"), beside=("wizard_id",))


def read(file: DataFile) -> Iterator[tuple[str, Callable[[], dict[str, Any]]]]:
    for place, dialogue in file.values():
        yield place, partial(_convert, dialogue)


def _convert(dialogue: Any) -> dict[str, Any]:
    messages = []
    for turn in dialogue["turns"]:
        message = {"role": role_of(turn["author"], "user", "wizard"), "content": turn["text"].strip()}
        if message["role"] == "assistant" and (acts := (turn.get("labels") or {}).get("acts")):
            message["acts"] = sorted({act["name"].lower() for act in acts})
        messages.append(message)
    return {"id": dialogue["id"], "messages": messages}
