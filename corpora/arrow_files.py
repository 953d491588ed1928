"""Keep a source's records in an Arrow file in the cache, which a Dataset maps into memory."""

import contextlib
import hashlib
import json
import logging
import os
import time
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import pyarrow as pa
from datasets import Dataset, Features, Json, List, Value
from datasets.table import MemoryMappedTable

from ..errors import DataError
from .format_table import READ_WITH_NEIGHBOURS
from .io.cache_folder import cache_folder
from .io.files import find_files
from .options import ReadOptions
from .records import Record
from .sources import Findings, stream

logger = logging.getLogger(__name__)

# Labels and personas have keys of the user's choosing, which fixed Arrow structs would fill with nulls.
FEATURES = Features(id=Value("string"), split=Value("string"), personas=Json(), messages=List(Json()))
_BATCH_RECORDS, _BATCH_CHARACTERS = 2000, 2**23
_KEPT_SECONDS = 30 * 24 * 3600  # since a file was last used
_REPLACED_SECONDS = 24 * 3600  # a running job may still open the records of a file's earlier contents

_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str).encode


def _batches(records: Iterable[Record]) -> Iterator[pa.RecordBatch]:
    schema, remaining = FEATURES.arrow_schema, iter(records)
    while True:
        rows, size = [], 0
        for record in islice(remaining, _BATCH_RECORDS):
            messages = [_to_json(message) for message in record["messages"]]
            personas = None if record["personas"] is None else _to_json(record["personas"])
            rows.append((record["id"], record["split"], personas, messages))
            if (size := size + sum(map(len, messages))) > _BATCH_CHARACTERS:
                break
        if not rows:
            return
        kinds = [pa.string()] * 3 + [pa.list_(pa.string())]
        columns = [pa.array(column, kind) for column, kind in zip(zip(*rows, strict=True), kinds, strict=True)]
        yield pa.RecordBatch.from_arrays(columns, names=schema.names).cast(schema)


def in_memory(records: Iterable[Record]) -> Dataset:
    return Dataset(pa.Table.from_batches(_batches(records), FEATURES.arrow_schema))


def _digest_of_files(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        if not path.is_file():
            raise DataError(f"{path} is not a regular file. Save the data to a file first.")
        try:
            with path.open("rb") as file:
                digest.update(os.fsencode(path.absolute()) + hashlib.file_digest(file, "sha256").digest())
        except OSError as error:
            raise DataError(f"{path} cannot be read: {error}.") from None
    return digest.hexdigest()[:24]


@cache
def _readers_digest() -> str:
    """Records that another release of the readers wrote are not used."""
    return _digest_of_files(sorted(Path(__file__).parent.rglob("*.py")))


def cached(path: str, options: ReadOptions) -> tuple[Dataset, Findings]:
    """A source's records. They are read again unless its files' bytes, the options and the readers are unchanged."""
    folder = cache_folder() / "records"
    with contextlib.suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        logger.warning("%s cannot be written, so records stay in memory. TODKIT_CACHE names another cache.", folder)
        findings = Findings()
        return in_memory(stream(path, options, findings)), findings
    slot = hashlib.sha256(ascii((os.path.abspath(path), path, options)).encode()).hexdigest()[:16]
    stem = folder / f"{slot}-{_readers_digest()[:8]}-{_digest_of_files(find_files(path))}"
    arrow, notes = stem.with_suffix(".arrow"), stem.with_suffix(".json")
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError):  # a damaged cache is written anew
        saved = json.loads(notes.read_text(encoding="utf-8"))
        findings = Findings(**saved["findings"])
        if not READ_WITH_NEIGHBOURS & findings.formats.keys() and arrow.stat().st_size == saved["bytes"]:
            for file in (arrow, notes):
                file.touch()
            return _open(arrow, saved["fingerprint"]), findings

    findings = Findings()
    with NamedTemporaryFile(dir=folder, suffix=".part", delete=False) as part:
        try:
            with pa.ipc.new_stream(part, FEATURES.arrow_schema) as writer:
                for batch in _batches(stream(path, options, findings)):
                    writer.write_batch(batch)
            part.close()
            with open(part.name, "rb") as written:
                fingerprint = hashlib.file_digest(written, "sha256").hexdigest()[:16]
            _tidy(folder, slot, stem.name)
            os.replace(part.name, arrow)
        finally:
            Path(part.name).unlink(missing_ok=True)
    saved = {"findings": vars(findings), "bytes": arrow.stat().st_size, "fingerprint": fingerprint}
    notes.write_text(json.dumps(saved), encoding="utf-8")
    return _open(arrow, fingerprint), findings


def _open(arrow: Path, fingerprint: str) -> Any:
    """`datasets` finds the results of `map` by the fingerprint, so it must follow the records and not the path."""
    return Dataset(MemoryMappedTable.from_file(str(arrow)), fingerprint=fingerprint)


def _tidy(folder: Path, slot: str, current: str) -> None:
    """Delete what was written for earlier contents of this source, and whatever has long gone unused."""
    for file in folder.iterdir():
        with contextlib.suppress(OSError):  # another process may be tidying, or still reading
            is_replaced = file.name.startswith(slot) and file.stem != current
            if file.stat().st_mtime < time.time() - (_REPLACED_SECONDS if is_replaced else _KEPT_SECONDS):
                file.unlink()
