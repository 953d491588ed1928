"""WOZ 2.0, whose layout the cleaned DSTC2 shares."""

from ...dialogue import Dialogue, Message
from ..io.nodes import Node
from .layouts import each_value, having, said


def _convert(dialogue: Node) -> Dialogue:
    messages: list[Message] = []
    state: dict[str, str] = {}
    for turn in dialogue["dialogue"]:
        if messages or turn["system_transcript"].text.strip():  # empty in the first turn when the user opens
            messages.append(said("assistant", turn["system_transcript"]))
        # Labels hold only this turn's changes. A request asks for a slot and does not set one.
        state = state | {slot: value for slot, value in turn["turn_label"].pairs() if slot not in ("", "request")}
        messages.append({**said("user", turn["transcript"]), "state": state})
    return {"id": dialogue["dialogue_idx"].value, "messages": messages}


detect, read = having("dialogue_idx", "dialogue"), each_value(_convert)
