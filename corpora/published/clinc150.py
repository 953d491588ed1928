"""CLINC150: one JSON object that maps splits to rows of a text and its intent."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ...errors import DataError
from ..io.files import DataFile
from ..records import SPLIT_NAMES


def detect(file: DataFile) -> bool:
    # Pairs of strings could be anything, such as questions and answers. The out-of-scope rows give the corpus away.
    return any(
        isinstance(row, list) and row[1:] == ["oos"]
        for key, rows in file.first_entries()
        if key.removeprefix("oos_") in SPLIT_NAMES and isinstance(rows, list)
        for row in rows
    )


def read(file: DataFile) -> Iterator[tuple[str, Callable[[], dict[str, Any]]]]:
    for place, splits in file.values():
        if not isinstance(splits, dict) or not all(isinstance(rows, list) for rows in splits.values()):
            raise DataError(f"{file.path}, {place}: CLINC150 is one JSON object that maps splits to lists of rows.")
        for key, rows in splits.items():
            for number, row in enumerate(rows, 1):
                yield f"row {number} of {key}", partial(_convert, key.removeprefix("oos_"), row)


def _convert(split: str, row: Any) -> dict[str, Any]:
    if not (isinstance(row, list) and len(row) == 2 and all(isinstance(cell, str) for cell in row)):
        raise DataError('expected a text and its intent, as in ["wake me at six", "alarm"]. Mend or remove it.')
    return {"split": split, "messages": [{"role": "user", "content": row[0], "intent": row[1]}]}
