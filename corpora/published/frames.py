"""Frames: a user books a holiday with a wizard."""

from ...dialogue import Dialogue
from ..io.nodes import Node
from .layouts import act_names, each_value, having, role_of, said


def _convert(dialogue: Node) -> Dialogue:
    messages = []
    for turn in dialogue["turns"]:
        messages.append(message := said(role_of(turn["author"].text, "user", "wizard"), turn["text"]))
        if message["role"] == "assistant" and (acts := turn.get("labels", {}).get("acts")):
            message["acts"] = act_names(acts, "name")
    return {"id": dialogue["id"].value, "messages": messages}


detect, read = having("wizard_id", "turns/[]/author", "turns/[]/text"), each_value(_convert)
