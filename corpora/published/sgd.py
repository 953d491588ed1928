"""Schema-Guided Dialogue, whose layout MultiWOZ 2.2 shares."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ..io.files import DataFile
from .multiwoz_acts import Acts, acts_near
from .turns import role_of


def detect(file: DataFile) -> bool:
    return file.has_objects_with("dialogue_id", "services", "turns")


def read(file: DataFile) -> Iterator[tuple[str, Callable[[], dict[str, Any]]]]:
    acts = acts_near(file)
    for place, dialogue in file.values():
        yield place, partial(_convert, acts, dialogue)


def slot_name(service: str, slot: str) -> str:
    """The slot's key in a state, such as `hotels_1-city`. MultiWOZ 2.2's slots already start with their service."""
    prefix = f"{service.lower()}-"
    return prefix + slot.removeprefix(prefix)


def _convert(multiwoz_acts: Acts, dialogue: Any) -> dict[str, Any]:
    acts_apart = multiwoz_acts.get(str(dialogue["dialogue_id"]).removesuffix(".json"), {})
    messages = []
    services: dict[str, dict[str, str]] = {}  # a turn restates only the services that it is about
    for position, turn in enumerate(dialogue["turns"]):
        message = {"role": role_of(turn["speaker"], "user", "system"), "content": turn["utterance"]}
        frames = turn.get("frames", [])
        for frame in frames:
            if "state" in frame:
                service = frame["service"].lower()
                services[service] = {
                    slot_name(service, slot): "|".join(values) for slot, values in frame["state"]["slot_values"].items()
                }
                message["state"] = {slot: value for slots in services.values() for slot, value in slots.items()}
                if frame["state"]["active_intent"] != "NONE":
                    message["intent"] = frame["state"]["active_intent"]
        acts = sorted({action["act"].lower() for frame in frames for action in frame.get("actions", [])})
        acts = acts or acts_apart.get(position, [])
        if acts and message["role"] == "assistant":
            message["acts"] = acts
        messages.append(message)
    return {"id": dialogue["dialogue_id"], "messages": messages}
