"""CamRest676: each turn is the user's utterance, then the system's. A banner of `#` lines may precede the JSON."""

import re
from functools import partial

from ...dialogue import Dialogue, Message
from ...errors import DataError
from ..io.files import DataFile, Drafts
from ..io.json_text import BrokenJson, parse_json
from ..io.nodes import Node, WrongShape
from .layouts import each_value, said

_OPENING = re.compile(r'\s*\[\s*\{.*?"dial"\s*:\s*\[', re.DOTALL)


def _has_banner(file: DataFile) -> bool:
    return "".join(file.filled_head[:1]).startswith("#")


def detect(file: DataFile) -> bool:
    if _has_banner(file):
        return bool(_OPENING.match("".join(line for line in file.head if not line.startswith("#"))))
    return file.has("dial/[]/usr", "dial/[]/sys")


def read(file: DataFile) -> Drafts:
    if not _has_banner(file):
        return each_value(_convert)(file)
    try:  # the banner is blanked and not dropped, so that an error has the right line number
        dialogues = list(Node(parse_json(re.sub("(?m)^#.*", "", file.text.read()))))
    except (BrokenJson, WrongShape) as error:
        raise DataError(f"{file.path}, {error.place if isinstance(error, BrokenJson) else 'line 1'}: {error}") from None
    return ((f"item {number}", partial(_convert, dialogue)) for number, dialogue in enumerate(dialogues, 1))


def _convert(dialogue: Node) -> Dialogue:
    messages: list[Message] = []
    for turn in dialogue["dial"]:
        # Each turn informs of the whole goal so far. The slot named "slot" is something asked for.
        informs = (act for act in turn["usr"].get("slu", []) if act["act"].text == "inform")
        state = {slot: value for act in informs for slot, value in act["slots"].pairs() if slot != "slot"}
        messages += [
            {**said("user", turn["usr"]["transcript"]), "state": state},
            said("assistant", turn["sys"]["sent"]),
        ]
    return {"id": dialogue.get("dialogue_id").value, "messages": messages}
