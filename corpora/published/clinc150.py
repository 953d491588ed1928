"""CLINC150: one JSON object that maps splits to rows of a text and its intent."""

from functools import partial

from ...dialogue import Dialogue, Json
from ...errors import DataError
from ..io.files import DataFile, Drafts
from ..records import SPLIT_NAMES
from .layouts import entries


def detect(file: DataFile) -> bool:
    # Pairs of strings could be anything, such as questions and answers. The out-of-scope rows give the corpus away.
    return any(
        isinstance(row, list) and row[1:] == ["oos"]
        for splits in file.first_values
        for key, rows in (splits.items() if isinstance(splits, dict) else ())
        if key.removeprefix("oos_") in SPLIT_NAMES and isinstance(rows, list)
        for row in rows
    )


def read(file: DataFile) -> Drafts:
    for key, rows in entries(file, layout := "CLINC150 is one JSON object that maps splits to lists of rows"):
        if not isinstance(rows.value, list):
            raise DataError(f"{file.path}, {key}: {layout}.")
        for number, row in enumerate(rows.value, 1):
            yield f"row {number} of {key}", partial(_convert, key.removeprefix("oos_"), row)


def _convert(split: str, row: Json) -> Dialogue:
    if not (isinstance(row, list) and len(row) == 2 and all(isinstance(cell, str) for cell in row)):
        raise DataError('expected a text and its intent, as in ["wake me at six", "alarm"]. Mend or remove it.')
    return {"split": split, "messages": [{"role": "user", "content": row[0], "intent": row[1]}]}
