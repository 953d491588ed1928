"""MultiWOZ 2.0, 2.1, 2.3 and 2.4: one JSON object that maps ids to dialogues."""

import logging
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ...errors import DataError
from ..io.files import DataFile
from .multiwoz_acts import act_types, acts_near

logger = logging.getLogger(__name__)

_UNSET = ("", "not mentioned", "none")
_SPLIT_LISTS = {"dev": "valListFile.*", "test": "testListFile.*"}
_LISTED_ID = re.compile(r'[^\s",\[\]]+')  # one a line, even in the lists named .json; a real JSON list will do too


def detect(file: DataFile) -> bool:
    return any(
        isinstance(turn, dict) and "text" in turn
        for _, dialogue in file.first_entries()
        if isinstance(dialogue, dict) and isinstance(dialogue.get("log"), list)
        for turn in dialogue["log"]
    )


def read(file: DataFile) -> Iterator[tuple[str, Callable[[], dict[str, Any]]]]:
    listed = {
        key.removesuffix(".json"): split
        for split, pattern in _SPLIT_LISTS.items()
        for path in file.path.parent.glob(pattern)
        for line in DataFile(path).lines()
        for key in _LISTED_ID.findall(line)
    }
    if not listed and file.path.name.startswith("data.json"):
        logger.warning(
            "%s: no split lists found, so MultiWOZ's dev and test dialogues are not set apart. "
            "Put valListFile.txt and testListFile.txt beside it.",
            file.path.name,
        )
    acts = acts_near(file)
    for place, dialogues in file.values():
        if not isinstance(dialogues, dict):
            raise DataError(f"{file.path}, {place}: MultiWOZ is one JSON object that maps ids to dialogues.")
        for key, dialogue in dialogues.items():
            identifier = key.removesuffix(".json")
            split = listed.get(identifier, "train") if listed else None
            yield f"dialogue {key}", partial(_convert, identifier, split, acts.get(identifier, {}), dialogue)


def _convert(identifier: str, split: str | None, acts: dict[int, list[str]], dialogue: Any) -> dict[str, Any]:
    if any("dialog_act" in turn for turn in dialogue["log"]):  # later releases correct the acts in place
        acts = {}
    messages: list[dict[str, Any]] = []
    for position, turn in enumerate(dialogue["log"]):
        message = {"role": "assistant" if position % 2 else "user", "content": turn["text"].strip()}
        if position % 2:
            if turn.get("metadata"):  # the state after a user turn is stored on the answer to it
                messages[-1]["state"] = _state(turn["metadata"])
            if isinstance(turn.get("dialog_act"), dict):
                message["acts"] = act_types(turn["dialog_act"])
            elif position in acts:
                message["acts"] = acts[position]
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
