"""MultiWOZ 2.2 as plain text: one utterance a line, the user first, two blank lines between dialogues."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from typing import Any

from ..io.files import DataFile

# The conversion to text put brackets round slot values, not always in pairs.
_NO_BRACKETS = str.maketrans("", "", "[]")


def detect(file: DataFile) -> bool:
    runs = [(filled, len(list(lines))) for filled, lines in groupby(file.head, key=lambda line: bool(line.strip()))]
    whole = runs[:-1]  # the head may cut the last run short
    return (
        len(runs) > 2  # one dialogue looks like any other text
        and runs[0][0]
        and all(length % 2 == 0 if filled else length == 2 for filled, length in whole)
        and not any(line.startswith((" ", "\t", "#")) for line in file.head)
    )


def read(file: DataFile) -> Iterator[tuple[str, Callable[[], dict[str, Any]]]]:
    for filled, run in groupby(enumerate(file.lines(), 1), key=lambda numbered: bool(numbered[1].strip())):
        if filled:
            numbers, lines = zip(*run, strict=True)
            yield f"line {numbers[0]}", partial(_convert, lines)


def _convert(lines: tuple[str, ...]) -> dict[str, Any]:
    return {
        "messages": [
            {"role": "assistant" if position % 2 else "user", "content": line.translate(_NO_BRACKETS).strip()}
            for position, line in enumerate(lines)
        ]
    }
