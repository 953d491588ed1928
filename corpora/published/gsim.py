"""Google's simulated dialogues, Sim-M and Sim-R: each turn is the system's utterance, if any, then the user's."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ..io.files import DataFile


def detect(file: DataFile) -> bool:
    return any(
        isinstance(turn, dict) and "user_utterance" in turn and "dialogue_state" in turn
        for key, turns in file.first_entries()
        if key == "turns" and isinstance(turns, list)
        for turn in turns
    )


def read(file: DataFile) -> Iterator[tuple[str, Callable[[], dict[str, Any]]]]:
    for place, dialogue in file.values():
        yield place, partial(_convert, dialogue)


def _convert(dialogue: Any) -> dict[str, Any]:
    messages: list[dict[str, Any]] = []
    for turn in dialogue["turns"]:
        if "system_utterance" in turn:
            acts = sorted({act["type"].lower() for act in turn.get("system_acts", [])})
            messages.append({"role": "assistant", "content": turn["system_utterance"]["text"], "acts": acts})
        state = {pair["slot"]: pair["value"] for pair in turn["dialogue_state"]}
        messages.append({"role": "user", "content": turn["user_utterance"]["text"], "state": state})
        if turn.get("user_intents"):
            messages[-1]["intent"] = turn["user_intents"][0]
    return {"id": dialogue["dialogue_id"], "messages": messages}
