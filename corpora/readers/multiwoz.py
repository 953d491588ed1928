"""MultiWOZ 2.1: one JSON object that maps ids to dialogues."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ..files import DataFile
from ..records import DataError, Record

_UNSET = ("", "not mentioned", "none")
_SPLIT_LISTS = {"dev": "valListFile.*", "test": "testListFile.*"}


def detect(file: DataFile) -> bool:
    return any(isinstance(dialogue, dict) and "log" in dialogue for _, dialogue in file.first_entries())


def read(file: DataFile) -> Iterator[tuple[str, Callable[[], Record]]]:
    listed = {
        line.strip().removesuffix(".json"): split
        for split, pattern in _SPLIT_LISTS.items()
        for path in file.path.parent.glob(pattern)
        for line in DataFile(path).lines()
    }
    for place, dialogues in file.values():
        if not isinstance(dialogues, dict):
            raise DataError(f"{file.path}, {place}: MultiWOZ is one JSON object that maps ids to dialogues.")
        for key, dialogue in dialogues.items():
            identifier = key.removesuffix(".json")
            split = listed.get(identifier, "train") if listed else None
            yield f"dialogue {key}", partial(_convert, identifier, split, dialogue)


def _convert(identifier: str, split: str | None, dialogue: Any) -> Record:
    messages: list[Record] = []
    for position, turn in enumerate(dialogue["log"]):
        message = {"role": "assistant" if position % 2 else "user", "content": turn["text"].strip()}
        if position % 2:
            if turn.get("metadata"):  # the state after a user turn is stored on the answer to it
                messages[-1]["state"] = _state(turn["metadata"])
            if isinstance(turn.get("dialog_act"), dict):
                message["acts"] = sorted({act.split("-")[-1].lower() for act in turn["dialog_act"]})
        messages.append(message)
    return {"id": identifier, "split": split, "messages": messages}


def _state(metadata: Any) -> dict[str, str]:
    """Slots get the names that MultiWOZ 2.2 gives them, such as `train-leaveat` and `hotel-bookday`."""
    return {
        f"{domain}-{prefix}{slot.lower()}": value.strip()
        for domain, parts in metadata.items()
        for part, prefix in (("semi", ""), ("book", "book"))
        for slot, value in parts.get(part, {}).items()
        if slot != "booked" and value.strip() not in _UNSET
    }
