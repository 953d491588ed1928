"""MultiWOZ 2.0, 2.1, 2.3 and 2.4: one JSON object that maps ids to dialogues."""

import re
from functools import partial

from ...dialogue import Dialogue
from ..io.files import DataFile, Drafts
from ..io.nodes import Node
from .layouts import alternating, entries, having
from .multiwoz_acts import act_types, acts_near

_UNSET = ("", "not mentioned", "none")
_SPLIT_LISTS = {"dev": "valListFile.*", "test": "testListFile.*"}
_LISTED_ID = re.compile(r'[^\s",\[\]]+')  # one a line, even in the lists named .json; a real JSON list will do too

detect = having("*/log/[]/text")


def read(file: DataFile) -> Drafts:
    listed = {
        key.removesuffix(".json"): split
        for split, pattern in _SPLIT_LISTS.items()
        for path in file.path.parent.glob(pattern)
        for line in DataFile(path).lines()
        for key in _LISTED_ID.findall(line)
    }
    if not listed and file.path.name.startswith("data.json"):
        file.note(
            "has no split lists beside it, so MultiWOZ's dev and test dialogues are not set apart. "
            "Put valListFile.txt and testListFile.txt there."
        )
    acts = acts_near(file)
    for key, dialogue in entries(file, "MultiWOZ is one JSON object that maps ids to dialogues"):
        identifier = key.removesuffix(".json")
        split = listed.get(identifier, "train") if listed else None
        yield f"dialogue {key}", partial(_convert, identifier, split, acts.get(identifier, {}), dialogue)


def _convert(identifier: str, split: str | None, acts: dict[int, list[str]], dialogue: Node) -> Dialogue:
    turns = list(dialogue["log"])
    if any("dialog_act" in turn.fields for turn in turns):  # later releases correct the acts in place
        acts = {}
    messages = alternating(turn["text"].text for turn in turns)
    for position in range(1, len(turns), 2):
        if metadata := turns[position].get("metadata"):  # the state after a user turn is stored on the answer to it
            messages[position - 1]["state"] = _state(metadata)
        if isinstance(inline := turns[position].get("dialog_act").value, dict):
            messages[position]["acts"] = act_types(inline)
        elif position in acts:
            messages[position]["acts"] = acts[position]
    return {"id": identifier, "split": split, "messages": messages}


def _state(metadata: Node) -> dict[str, str]:
    """Slots get the names that MultiWOZ 2.2 gives them, such as `train-leaveat` and `hotel-bookday`."""
    return {
        f"{domain}-{prefix}{slot.lower()}": text
        for domain, parts in metadata.items()
        for part, prefix in (("semi", ""), ("book", "book"))
        for slot, value in parts.get(part, {}).fields.items()
        if value and slot != "booked" and (text := str(value).strip()) not in _UNSET
    }
