"""Read dialogues that are already in Python: a list, a Dataset, a DatasetDict or a DataFrame."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from datasets import ClassLabel, Dataset, IterableDataset
from pandas import NA, DataFrame, NaT

from ..dialogue import Record
from ..errors import DataError
from .findings import Findings
from .options import ReadOptions
from .records import SPLIT_NAMES
from .sources import stream


def _plain(value: object) -> object:
    """What JSON lacks: NumPy's arrays and numbers, dates, and the empty cells of pandas."""
    return value.tolist() if hasattr(value, "tolist") else None if value is NA or value is NaT else str(value)


def _rows(data: object) -> Iterable[object]:
    if isinstance(data, DataFrame):  # its empty cells are NaN
        frame = data.reset_index() if any(data.index.names) and not set(data.index.names) & set(data.columns) else data
        return frame.astype(object).where(frame.notna(), None).to_dict("records")
    if isinstance(data, Dataset | IterableDataset):  # it keeps class labels as numbers, with -1 for none
        features = (data.features or {}).items()
        names = {key: dict(enumerate(each.names)) for key, each in features if isinstance(each, ClassLabel)}
        return (row | {key: each.get(row[key]) for key, each in names.items()} for row in data)
    if not isinstance(data, Iterable):
        raise TypeError(f"it is {data!r:.60}")
    return data


def stream_python(data: object, options: ReadOptions, findings: Findings) -> Iterator[Record]:
    """The rows go through a JSON Lines file, so that every format of JSON or of tables applies to them."""
    name = f"The {type(data).__name__}"
    if isinstance(data, Mapping) and data and all(str(key).lower() in SPLIT_NAMES for key in data):
        parts = {f"{number}-{split}.jsonl".lower(): rows for number, (split, rows) in enumerate(data.items())}
        if any(isinstance(rows, str | os.PathLike) for rows in data.values()):
            raise DataError("Give paths as a list. A file takes its split from its name, as in logs_test.csv.")
    elif isinstance(data, list) and all(isinstance(row, Mapping) and row.keys() == {"role", "content"} for row in data):
        parts = {"rows.jsonl": [data]}  # the messages of one dialogue
    else:
        parts = {"rows.jsonl": [data] if isinstance(data, Mapping) else data}
    with TemporaryDirectory(prefix="todkit-") as folder:

        def located(text: str) -> str:
            for part in parts:
                split = "" if len(parts) == 1 else f"'s {Path(part).stem.partition('-')[2]} split"
                text = text.replace(f"{Path(folder, part)}, line", f"{name}{split}, row").replace(
                    str(Path(folder, part)), name
                )
            return text.replace(folder, name)

        try:
            for part, rows in parts.items():
                with Path(folder, part).open("w", encoding="utf-8") as file:
                    for row in _rows(rows):
                        row = [{"role": "user", "content": row}] if isinstance(row, str) else row
                        file.write(json.dumps(row, default=_plain) + "\n")
        except (TypeError, RecursionError) as error:
            raise DataError(f"{name} is not a path, nor dialogues that JSON can hold: {error}.") from None
        with findings.renaming(located):
            yield from stream(folder, options, findings)
