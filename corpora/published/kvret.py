"""KVRET, the Stanford Multi-Domain corpus (SMD): a driver talks to the car's assistant."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ..io.files import DataFile
from .turns import has_turns, role_of


def detect(file: DataFile) -> bool:
    return has_turns(file, "dialogue", ("turn", "data"), beside=("scenario",))


def read(file: DataFile) -> Iterator[tuple[str, Callable[[], dict[str, Any]]]]:
    for place, dialogue in file.values():
        if isinstance(dialogue, dict) and dialogue.get("dialogue") == []:
            file.skip("dialogues with no turn", place)
        else:
            yield place, partial(_convert, dialogue)


def _convert(dialogue: Any) -> dict[str, Any]:
    messages: list[dict[str, Any]] = []
    state: dict[str, str] = {}
    for turn in dialogue["dialogue"]:
        role = role_of(turn["turn"], "driver", "assistant")
        # The assistant's turn notes the slots that the driver has just given.
        if (slots := turn["data"].get("slots")) is not None:
            state = state | {slot: value.strip() for slot, value in slots.items() if value and value.strip()}
            if messages and messages[-1]["role"] == "user":
                messages[-1]["state"] = state
        messages.append({"role": role, "content": turn["data"]["utterance"].strip()})
    scenario = dialogue["scenario"]
    # The intent is the whole dialogue's, so it goes on the opening request.
    if request := next((message for message in messages if message["role"] == "user"), None):
        request["intent"] = scenario.get("task", {}).get("intent")
    return {"id": scenario.get("uuid"), "messages": messages}
