"""WOZ 2.0, whose layout the cleaned DSTC2 shares."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ..io.files import DataFile


def detect(file: DataFile) -> bool:
    return file.has_objects_with("dialogue_idx", "dialogue")


def read(file: DataFile) -> Iterator[tuple[str, Callable[[], dict[str, Any]]]]:
    for place, dialogue in file.values():
        yield place, partial(_convert, dialogue)


def _convert(dialogue: Any) -> dict[str, Any]:
    messages: list[dict[str, Any]] = []
    state: dict[str, str] = {}
    for turn in dialogue["dialogue"]:
        if messages or turn["system_transcript"].strip():  # empty in the first turn when the user opens
            messages.append({"role": "assistant", "content": turn["system_transcript"].strip()})
        # Labels hold only this turn's changes. A request asks for a slot and does not set one.
        state = state | {slot: value for slot, value in turn["turn_label"] if slot not in ("", "request")}
        messages.append({"role": "user", "content": turn["transcript"].strip(), "state": state})
    return {"id": dialogue["dialogue_idx"], "messages": messages}
