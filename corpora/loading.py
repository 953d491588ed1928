"""From paths to records."""

import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .archives import read_files
from .files import DataFile, short_list
from .formats import FORMATS, detect_format, read_file
from .options import ReadOptions
from .readers.dstc2 import each_call_once
from .records import EXAMPLE, DataError, Record, split_name, to_record
from .sample import persona_dialogues, task_dialogues
from .splits import in_split

if TYPE_CHECKING:
    from datasets import Dataset

logger = logging.getLogger(__name__)

Source = str | os.PathLike[str]

_SAMPLES = {"task": task_dialogues, "persona": persona_dialogues}


def load_dialogues(source: Source | Iterable[Source], split: str | None = None, format: str | None = None) -> "Dataset":
    """Read dialogues into a `datasets.Dataset` with the columns `id`, `split`, `personas` and `messages`.

    Args:
        source: A file, folder, tar archive or glob, or several of them. Files may be compressed with gzip, xz or bzip2.
        split: Keep only `train`, `dev` or `test`. Dialogues without a split count as `train`.
        format: The name of a format, for a file whose content does not give it away.

    Raises:
        DataError: A path is missing, a file is broken, or there is no dialogue to return.
    """
    sources = [source] if isinstance(source, str | os.PathLike) else list(source)
    records = [record for source in sources for record in read_source(source, format)]
    return _to_dataset(records, split, ", ".join(map(str, sources)))


def load_sample(split: str | None = None, kind: str = "task") -> "Dataset":
    """An embedded sample of labelled, model-written dialogues in `train`, `dev` and `test` splits.

    The kind `task` has 600 task dialogues, and `persona` has 300 of small talk with personas.
    """
    return _to_dataset(read_sample(kind), split, "The sample")


def read_sample(kind: str = "task") -> list[Record]:
    if kind not in _SAMPLES:
        raise DataError(f"The sample {kind!r} is unknown. Choose one of {', '.join(_SAMPLES)}.")
    return [to_record(dialogue) for dialogue in _SAMPLES[kind]()]


def read_source(source: Source, format: str | None = None, **options: Any) -> list[Record]:
    """Every dialogue in a file, folder or glob. Files among them that hold no dialogues are named in a warning."""
    if format is not None and format not in FORMATS:
        raise DataError(f"The format {format!r} is unknown. Choose one of {', '.join(FORMATS)}.")
    if not isinstance(source, str | os.PathLike):
        raise DataError(f"Expected the path of a file or folder, not a {type(source).__name__}.")
    origins: list[tuple[str, str]] = []  # the format and file name of each record

    def read(file: DataFile) -> list[Record] | None:
        file.options = ReadOptions(format, **options)
        # A file that calls itself JSON Lines is refused with its fault, not passed over.
        found = format or detect_format(file) or ("jsonl" if ".jsonl" in file.path.suffixes else None)
        if not found or not any(line.strip() for line in file.head):
            return None
        dialogues = list(read_file(file, found))
        origins.extend([(found, file.path.name)] * len(dialogues))
        return dialogues

    records, passed_over = read_files(os.fspath(source), read)
    if not records:
        raise DataError(
            f"{source} holds no dialogues in a known format ({', '.join(FORMATS)}). "
            f"Name the format, or write one JSON record a line: {EXAMPLE}"
        )
    if passed_over:
        logger.warning("%s: found no dialogues in %s.", source, short_list(passed_over))
    return each_call_once(str(source), records, origins)


def fitting_split(source: Source, records: list[Record], *wanted: str) -> list[Record]:
    """The first of the `wanted` splits that a source has.

    A source without splits is used whole, and so is a file that is named outright and holds only one.
    """
    splits = {record["split"] for record in records}
    if splits == {None} or (len(splits) == 1 and Path(source).expanduser().is_file()):
        return records
    return _first_split(records, wanted, str(source))


def _first_split(records: list[Record], wanted: Sequence[str], name: str) -> list[Record]:
    for split in wanted:
        if chosen := in_split(records, split):
            return chosen
    present = ", ".join(sorted({record["split"] or "train" for record in records}))
    raise DataError(f"{name} has no {' or '.join(wanted)} split, only {present}. Name the files that you want.")


def _to_dataset(records: list[Record], split: str | None, name: str) -> "Dataset":
    from datasets import Dataset, Features, Json, List, Value  # slow to import

    if not records:
        raise DataError("No data was named. Give a file, a folder or a glob.")
    if split is not None:
        records = _first_split(records, [split_name(split)], name)
    # Labels and personas have keys of the user's choosing, which fixed Arrow structs would fill with nulls.
    features = Features(id=Value("string"), split=Value("string"), personas=Json(), messages=List(Json()))
    return Dataset.from_list(records, features=features)
