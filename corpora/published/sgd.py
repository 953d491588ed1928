"""Schema-Guided Dialogue, whose layout MultiWOZ 2.2 shares."""

from functools import partial

from ...dialogue import Dialogue, Message
from ..io.files import DataFile, Drafts
from ..io.nodes import Node
from .layouts import act_names, each_value, having, role_of
from .multiwoz_acts import Acts, acts_near

detect = having("dialogue_id", "services", "turns")


def read(file: DataFile) -> Drafts:
    return each_value(partial(_convert, acts_near(file)))(file)


def slot_name(service: str, slot: str) -> str:
    """The slot's key in a state, such as `hotels_1-city`. MultiWOZ 2.2's slots already start with their service."""
    prefix = f"{service.lower()}-"
    return prefix + slot.removeprefix(prefix)


def _convert(multiwoz_acts: Acts, dialogue: Node) -> Dialogue:
    identifier = str(dialogue["dialogue_id"].value)
    acts_apart = multiwoz_acts.get(identifier.removesuffix(".json"), {})
    messages = []
    services: dict[str, dict[str, str]] = {}  # a turn restates only the services that it is about
    for position, turn in enumerate(dialogue["turns"]):
        message: Message = {"role": role_of(turn["speaker"].text, "user", "system"), "content": turn["utterance"].text}
        frames = list(turn.get("frames", []))
        for frame in frames:
            if state := frame.get("state"):
                service, values = frame["service"].text.lower(), state["slot_values"].items()
                services[service] = {slot_name(service, slot): "|".join(each.texts()) for slot, each in values}
                message["state"] = {slot: value for slots in services.values() for slot, value in slots.items()}
                if (intent := state["active_intent"].text) != "NONE":
                    message["intent"] = intent
        if message["role"] == "assistant":
            acts = act_names((action for frame in frames for action in frame.get("actions", [])), "act")
            if acts := acts or acts_apart.get(position, []):
                message["acts"] = acts
        messages.append(message)
    return {"id": identifier, "messages": messages}
