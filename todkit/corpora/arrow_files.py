"""Keep a source's records in the cache of `datasets`, from which a Dataset maps them into memory."""

import inspect
import json
import logging
import os
import re
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

import datasets
import pyarrow as pa
from datasets import Dataset, Features, Json, List, Value
from datasets.exceptions import DatasetGenerationError
from datasets.fingerprint import Hasher
from filelock import FileLock

from ..dialogue import Record
from .findings import Findings
from .format_table import READ_WITH_NEIGHBOURS
from .io.cache_folder import cache_folder
from .io.files import digest_of, find_files
from .options import ReadOptions
from .sources import stream

logger = logging.getLogger(__name__)

# Labels and personas have keys of the user's choosing, which fixed Arrow structs would fill with nulls.
FEATURES = Features(id=Value("string"), split=Value("string"), personas=Json(), messages=List(Json()))
_AS_TEXT = Features(FEATURES | {"personas": Value("string"), "messages": List(Value("string"))})
_KEPT_SECONDS = 30 * 24 * 3600  # since the records were last used
_REPLACED_SECONDS = 24 * 3600  # a running job may still open the records of a file's earlier contents

_dumps = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str).encode
_LONG_NUMBER = re.compile(r"\d{19}")


def _to_json(value: object) -> str:
    """Spell an integer of over 64 bits as a string, since `datasets` cannot parse JSON that holds one."""
    if _LONG_NUMBER.search(text := _dumps(value)):
        return _dumps(json.loads(text, parse_int=lambda each: int(each) if -(2**63) <= int(each) < 2**64 else each))
    return text


def _encode(record: Record) -> dict[str, object]:
    personas = None if record["personas"] is None else _to_json(record["personas"])
    messages = list(map(_to_json, record["messages"]))
    return {"id": record["id"], "split": record["split"], "personas": personas, "messages": messages}


def in_memory(records: Iterable[Record]) -> Dataset:
    return Dataset(pa.Table.from_pylist(list(map(_encode, records)), _AS_TEXT.arrow_schema).cast(FEATURES.arrow_schema))


def _hash(*parts: object) -> str:
    return Hasher.hash(ascii(parts))


@cache
def _readers_hash() -> str:
    return _hash(*map(digest_of, [Path(inspect.getfile(Record)), *sorted(Path(__file__).parent.rglob("*.py"))]))


def cached(path: str, options: ReadOptions) -> tuple[Dataset, Findings]:
    """Return a source's records. They are read anew unless its files, the options and the readers are unchanged."""
    source = _hash(os.path.abspath(path), path, options)
    contents = _hash(_readers_hash(), [(file.absolute(), digest_of(file)) for file in find_files(path)])
    folder = cache_folder() / "records" / f"{source}-{contents}"
    try:
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(folder / "lock"):
            folder.touch()
            _remove_unused(folder.parent, source)
            saved = _saved_findings(folder)
            if saved is None:
                shutil.rmtree(folder / "generator", ignore_errors=True)
            if saved is None or READ_WITH_NEIGHBOURS.isdisjoint(saved.formats):
                findings = saved or Findings()
                dataset = _generate(folder, lambda: map(_encode, stream(path, options, findings)))
                if saved is None:
                    found = json.dumps(vars(findings))
                    (folder / "findings").write_text(f"{_checksum(folder, found)} {found}")
                return dataset, findings
    except OSError as error:
        logger.warning("The cache cannot be written (%s), so records stay in memory. TODKIT_CACHE moves it.", error)
    return in_memory(stream(path, options, findings := Findings())), findings


def _generate(folder: Path, rows: Callable[[], Iterator[dict[str, object]]]) -> Dataset:
    """Open the Dataset in a folder. `datasets` calls `rows` only if there is none yet."""
    with ExitStack() as restore:
        if datasets.is_progress_bar_enabled():
            datasets.disable_progress_bars()
            restore.callback(datasets.enable_progress_bars)
        try:
            return Dataset.from_generator(rows, FEATURES, str(folder), fingerprint=folder.name)
        except DatasetGenerationError as error:
            raise error.__cause__ or error from None


def _checksum(folder: Path, findings: str) -> str:
    files = [*folder.rglob("generator-*.arrow"), *folder.rglob("dataset_info.json")]
    return _hash(findings, *sorted(map(digest_of, files)))


def _saved_findings(folder: Path) -> Findings | None:
    """Return what the earlier reading found, or None if the cached files are missing or damaged."""
    with suppress(OSError, ValueError):
        checksum, findings = (folder / "findings").read_text().split(" ", 1)
        if checksum == _checksum(folder, findings):
            return Findings(**json.loads(findings))
    return None


def _remove_unused(root: Path, source: str) -> None:
    for entry in root.iterdir():
        with suppress(OSError):  # another process may be removing it too
            if time.time() - entry.stat().st_mtime > (_REPLACED_SECONDS if source in entry.name else _KEPT_SECONDS):
                (shutil.rmtree if entry.is_dir() else os.remove)(entry)
