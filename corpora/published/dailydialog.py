"""DailyDialog: one dialogue a line, each turn ending in `__eou__`. Columns of labels may follow, after a tab."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ...errors import DataError
from ..io.files import DataFile

_END = "__eou__"


def detect(file: DataFile) -> bool:
    filled = [line for line in file.head if line.strip()]
    # Most lines will do, so that a broken one is reported as such. A README that shows an example will not.
    return 2 * sum(line.split("\t")[0].rstrip().endswith(_END) for line in filled) > len(filled)


def read(file: DataFile) -> Iterator[tuple[str, Callable[[], dict[str, Any]]]]:
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            yield f"line {number}", partial(_convert, line)


def _convert(line: str) -> dict[str, Any]:
    text, end, rest = line.rpartition(_END)
    if not end or rest.split("\t")[0].strip():
        raise DataError(f"each turn must end in {_END}. Mend or remove that line.")
    return {
        "messages": [
            {"role": "assistant" if position % 2 else "user", "content": turn.strip()}
            for position, turn in enumerate(text.split(_END))
        ]
    }
