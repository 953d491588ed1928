"""Google's simulated dialogues, Sim-M and Sim-R: each turn is the system's utterance, if any, then the user's."""

from ...dialogue import Dialogue, Message
from ..io.nodes import Node
from .layouts import act_names, each_value, having


def _convert(dialogue: Node) -> Dialogue:
    messages: list[Message] = []
    for turn in dialogue["turns"]:
        if system := turn.get("system_utterance"):
            acts = act_names(turn.get("system_acts", []), "type")
            messages.append({"role": "assistant", "content": system["text"].text, "acts": acts})
        state = {pair["slot"].text: pair["value"].value for pair in turn["dialogue_state"]}
        messages.append({"role": "user", "content": turn["user_utterance"]["text"].text, "state": state})
        if intents := turn.get("user_intents"):
            messages[-1]["intent"] = intents.texts()[0]
    return {"id": dialogue["dialogue_id"].value, "messages": messages}


detect, read = having("turns/[]/user_utterance", "turns/[]/dialogue_state"), each_value(_convert)
