"""ConvLab-3's unified format: one JSON list for all the splits of a corpus."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ..io.files import DataFile
from .turns import has_turns, role_of


def detect(file: DataFile) -> bool:
    return has_turns(file, "turns", ("speaker", "utterance"), beside=("dataset", "data_split", "dialogue_id"))


def read(file: DataFile) -> Iterator[tuple[str, Callable[[], dict[str, Any]]]]:
    for place, dialogue in file.values():
        yield place, partial(_convert, dialogue)


def _convert(dialogue: Any) -> dict[str, Any]:
    messages = []
    for turn in dialogue["turns"]:
        message = {"role": role_of(turn["speaker"], "user", "system"), "content": turn["utterance"].strip()}
        acts = sorted({act["intent"].lower() for kind in turn.get("dialogue_acts", {}).values() for act in kind})
        if acts and message["role"] == "assistant":
            message["acts"] = acts
        if turn.get("state"):  # a corpus without states has no domains here
            message["state"] = _state(turn["state"])
        messages.append(message)
    return {"id": dialogue["dialogue_id"], "split": dialogue["data_split"], "messages": messages}


def _state(domains: Any) -> dict[str, str]:
    """Slots get the names that the readers of SGD and MultiWOZ give them: `book day` becomes `hotel-bookday`."""
    return {
        f"{domain.lower()}-{slot.replace(' ', '')}": value
        for domain, slots in domains.items()
        for slot, value in slots.items()
        if value != ""
    }
