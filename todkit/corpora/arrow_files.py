"""Keep a source's records in an Arrow file in the cache, which a Dataset maps into memory."""

import hashlib
import inspect
import json
import logging
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from tempfile import NamedTemporaryFile

import pyarrow as pa
from datasets import Dataset, Features, Json, List, Value
from datasets.table import MemoryMappedTable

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
_BATCH_RECORDS, _BATCH_CHARACTERS = 2000, 2**23
_KEPT_SECONDS = 30 * 24 * 3600  # since a file was last used
_REPLACED_SECONDS = 24 * 3600  # a running job may still open the records of a file's earlier contents

_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str).encode


def _batches(records: Iterator[Record]) -> Iterator[pa.RecordBatch]:
    while True:
        rows, size = [], 0
        for record in islice(records, _BATCH_RECORDS):
            messages = list(map(_to_json, record["messages"]))
            personas = None if record["personas"] is None else _to_json(record["personas"])
            rows.append({**record, "personas": personas, "messages": messages})
            if (size := size + sum(map(len, messages))) > _BATCH_CHARACTERS:
                break
        if not rows:
            return
        yield pa.RecordBatch.from_pylist(rows, _AS_TEXT.arrow_schema).cast(FEATURES.arrow_schema)


def in_memory(records: Iterable[Record]) -> Dataset:
    return Dataset(pa.Table.from_batches(_batches(iter(records)), FEATURES.arrow_schema))


def _key(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


@cache
def _readers_key() -> str:
    """Records that another release of the readers wrote are not used."""
    return _key(*map(digest_of, [Path(inspect.getfile(Record)), *sorted(Path(__file__).parent.rglob("*.py"))]))


def cached(path: str, options: ReadOptions) -> tuple[Dataset, Findings]:
    """A source's records. They are read again unless its files' bytes, the options and the readers are unchanged."""
    slot = _key(os.path.abspath(path), path, options)
    contents = _key(_readers_key(), [(file.absolute(), digest_of(file)) for file in find_files(path)])
    arrow = cache_folder() / "records" / f"{slot}-{contents}.arrow"
    notes = arrow.with_suffix(".json")
    with suppress(OSError, ValueError, TypeError):  # what is missing or damaged is written anew
        fingerprint, found = json.loads(notes.read_bytes())
        if READ_WITH_NEIGHBOURS.isdisjoint(Findings(**found).formats) and fingerprint == _key(digest_of(arrow), found):
            for file in (arrow, notes):
                file.touch()
            return _open(arrow, fingerprint), Findings(**found)
    try:
        return _write(arrow, stream(path, options, findings := Findings()), findings), findings
    except OSError as error:
        logger.warning("The cache cannot be written (%s), so records stay in memory. TODKIT_CACHE moves it.", error)
        return in_memory(stream(path, options, findings := Findings())), findings


def _write(arrow: Path, records: Iterator[Record], findings: Findings) -> Dataset:
    arrow.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=arrow.parent, suffix=".part", delete=False) as part:
        try:
            with pa.ipc.new_stream(part, FEATURES.arrow_schema) as writer:
                for batch in _batches(records):
                    writer.write_batch(batch)
            part.close()
            found = json.loads(json.dumps(vars(findings)))  # as it will be read back
            fingerprint = _key(digest_of(Path(part.name)), found)
            os.replace(part.name, arrow)
        finally:
            Path(part.name).unlink(missing_ok=True)
    arrow.with_suffix(".json").write_text(json.dumps([fingerprint, found]), encoding="utf-8")
    for file in arrow.parent.iterdir():
        is_replaced = file.stem.partition("-")[0] == arrow.stem.partition("-")[0]
        with suppress(OSError):  # another process may be tidying, or still reading
            if file.stat().st_mtime < time.time() - (_REPLACED_SECONDS if is_replaced else _KEPT_SECONDS):
                file.unlink()
    return _open(arrow, fingerprint)


def _open(arrow: Path, fingerprint: str) -> Dataset:
    """`datasets` finds the results of `map` by the fingerprint, so it must follow the records and not the path."""
    return Dataset(MemoryMappedTable.from_file(str(arrow)), fingerprint=fingerprint)
