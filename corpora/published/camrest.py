"""CamRest676: each turn is the user's utterance, then the system's. A banner of `#` lines may precede the JSON."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import dropwhile
from typing import Any

from ...errors import DataError
from ..io.files import DataFile
from .turns import has_turns

_OPENING = re.compile(r'\s*\[\s*\{.*?"dial"\s*:\s*\[', re.DOTALL)


def detect(file: DataFile) -> bool:
    if _has_banner(file):
        return bool(_OPENING.match("".join(dropwhile(_is_banner, file.head))))
    return has_turns(file, "dial", ("usr", "sys"))


def read(file: DataFile) -> Iterator[tuple[str, Callable[[], dict[str, Any]]]]:
    for place, dialogue in _values_after_banner(file) if _has_banner(file) else file.values():
        yield place, partial(_convert, dialogue)


def _is_banner(line: str) -> bool:
    return line.startswith("#") or not line.strip()


def _has_banner(file: DataFile) -> bool:
    return next((line for line in file.head if line.strip()), "").startswith("#")


def _values_after_banner(file: DataFile) -> Iterable[tuple[str, Any]]:
    try:
        # Blanked and not dropped, so that an error has the right line number.
        dialogues = json.loads("\n".join("" if _is_banner(line) else line for line in file.lines()))
    except DataError:
        raise
    except (RecursionError, ValueError) as error:
        raise DataError(f"{file.path}: broken JSON ({error}). Mend it, or fetch it again.") from None
    if not isinstance(dialogues, list):
        raise DataError(f"{file.path}: CamRest676 is one JSON list of dialogues.")
    return ((f"item {number}", dialogue) for number, dialogue in enumerate(dialogues, 1))


def _convert(dialogue: Any) -> dict[str, Any]:
    messages: list[dict[str, Any]] = []
    for turn in dialogue["dial"]:
        # Each turn informs of the whole goal so far. The slot named "slot" is something asked for.
        informed = (pair for act in turn["usr"].get("slu", []) if act["act"] == "inform" for pair in act["slots"])
        state = {slot: value for slot, value in informed if slot != "slot"}
        messages += [
            {"role": "user", "content": turn["usr"]["transcript"].strip(), "state": state},
            {"role": "assistant", "content": turn["sys"]["sent"].strip()},
        ]
    return {"id": dialogue.get("dialogue_id"), "messages": messages}
