"""ConvLab-3's unified format: one JSON list for all the splits of a corpus."""

from ...dialogue import Dialogue
from ..io.nodes import Node
from .layouts import act_names, each_value, having, role_of, said


def _convert(dialogue: Node) -> Dialogue:
    messages = []
    for turn in dialogue["turns"]:
        messages.append(message := said(role_of(turn["speaker"].text, "user", "system"), turn["utterance"]))
        acts = act_names((act for _, kind in turn.get("dialogue_acts", {}).items() for act in kind), "intent")
        if acts and message["role"] == "assistant":
            message["acts"] = acts
        if turn.get("state"):  # a corpus without states has no domains here
            # Slots get the names that the readers of SGD and MultiWOZ give them: `book day` becomes `hotel-bookday`.
            message["state"] = {
                f"{domain.lower()}-{slot.replace(' ', '')}": value
                for domain, slots in turn["state"].items()
                for slot, value in slots.fields.items()
                if value != ""
            }
    return {"id": dialogue["dialogue_id"].value, "split": dialogue["data_split"].value, "messages": messages}


detect = having("dataset", "data_split", "dialogue_id", "turns/[]/speaker", "turns/[]/utterance")
read = each_value(_convert)
