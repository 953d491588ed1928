"""MetaLWOZ: JSON Lines in `dialogues/*.txt`. Turns are bare strings that alternate, and the bot opens."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ...errors import DataError
from ..io.files import DataFile


def detect(file: DataFile) -> bool:
    return file.has_objects_with("id", "bot_id", "task_id", "turns")


def read(file: DataFile) -> Iterator[tuple[str, Callable[[], dict[str, Any]]]]:
    for place, dialogue in file.values():
        yield place, partial(_convert, dialogue)


def _convert(dialogue: Any) -> dict[str, Any]:
    if not isinstance(dialogue["turns"], list):
        raise DataError('"turns" must be a list of strings. Mend or remove it.')
    return {
        "id": dialogue["id"],
        "messages": [
            {"role": "user" if position % 2 else "assistant", "content": text.strip()}
            for position, text in enumerate(dialogue["turns"])
        ],
    }
