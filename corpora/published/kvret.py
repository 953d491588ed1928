"""KVRET, the Stanford Multi-Domain corpus (SMD): a driver talks to the car's assistant."""

from functools import partial

from ...dialogue import Dialogue, Message
from ..io.files import DataFile, Drafts
from ..io.nodes import Node
from .layouts import having, role_of, said

detect = having("scenario", "dialogue/[]/turn", "dialogue/[]/data")


def read(file: DataFile) -> Drafts:
    for place, dialogue in file.values():
        if isinstance(dialogue, dict) and dialogue.get("dialogue") == []:
            file.skip("dialogues with no turn", place)
        else:
            yield place, partial(_convert, Node(dialogue))


def _convert(dialogue: Node) -> Dialogue:
    messages: list[Message] = []
    state: dict[str, str] = {}
    for turn in dialogue["dialogue"]:
        # The assistant's turn notes the slots that the driver has just given.
        if (slots := turn["data"].get("slots")).value is not None:
            state = state | {slot: value.text.strip() for slot, value in slots.items() if value and value.text.strip()}
            if messages and messages[-1]["role"] == "user":
                messages[-1]["state"] = state
        messages.append(said(role_of(turn["turn"].text, "driver", "assistant"), turn["data"]["utterance"]))
    # The intent is the whole dialogue's, so it goes on the opening request.
    request = next((message for message in messages if message["role"] == "user"), None)
    if request and (intent := dialogue["scenario"].get("task", {}).get("intent")):
        request["intent"] = intent.text
    return {"id": dialogue["scenario"].get("uuid").value, "messages": messages}
