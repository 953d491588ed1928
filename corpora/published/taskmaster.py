"""Taskmaster 1 to 4. Either side may open, and turns need not alternate."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ..io.files import DataFile
from .turns import has_turns, role_of


def detect(file: DataFile) -> bool:
    return has_turns(file, "utterances", ("index", "speaker", "text"), beside=("conversation_id",))


def read(file: DataFile) -> Iterator[tuple[str, Callable[[], dict[str, Any]]]]:
    # Only Taskmaster-1 has these lists, and they cover only its written dialogues.
    listed = {
        line.split(",")[0].strip(): split
        for split in ("train", "dev", "test")
        for path in file.path.parent.glob(f"train-dev-test/{split}.csv*")
        for line in DataFile(path).lines()
    }
    for place, dialogue in file.values():
        yield place, partial(_convert, listed, dialogue)


def _convert(listed: dict[str, str], dialogue: Any) -> dict[str, Any]:
    return {
        "id": dialogue["conversation_id"],
        "split": listed.get(dialogue["conversation_id"]),
        "messages": [
            {"role": role_of(turn["speaker"], "user", "assistant"), "content": turn["text"].strip()}
            for turn in dialogue["utterances"]
        ],
    }
