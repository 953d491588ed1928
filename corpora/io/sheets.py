"""The rows of a CSV file, a workbook, a Parquet file or flat JSON objects, before any is known to be a header."""

import json
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from ...errors import DataError
from ..options import MAX_DOCUMENT_BYTES, MAX_UNPACKED_BYTES
from .decoding import too_large, unpacks_too_far
from .files import DataFile
from .separated import split_rows

Row = tuple[int, list[Any], str | None]  # its number, its cells, and what is wrong with it

SEPARATORS = ",\t;|"
_FIRST_ROWS = 50
_LAST_SHEET_ROW = 2**20  # Excel's own limit
_WRAPPERS = ("data", "conversations", "dialogues", "dialogs", "chats", "records", "rows", "items", "examples", "turns")


class Sheet(NamedTuple):
    """One sheet of a workbook, a text file as one separator divides it, or the whole of another file."""

    unit: str  # what a row is called in a message
    first_rows: list[Row]
    rows: Callable[..., Iterator[Row]]  # takes the file
    name: str | None = None
    separator: str | None = None
    has_keys: bool = False  # row 0 is the header

    def place(self, number: int) -> str:
        return (f'sheet "{self.name}", ' if self.name else "") + f"{self.unit} {max(number, 1)}"


_SHEETS: WeakKeyDictionary[DataFile, list[Sheet]] = WeakKeyDictionary()  # several readers look at each file


def sheets_of(file: DataFile) -> list[Sheet]:
    if file not in _SHEETS:
        _SHEETS[file] = _find_sheets(file)
    return _SHEETS[file]


def _find_sheets(file: DataFile) -> list[Sheet]:
    if file.text.start.startswith(b"PAR1") and file.is_binary:
        return [Sheet("row", list(islice(_parquet_rows(file), _FIRST_ROWS)), _parquet_rows, has_keys=True)]
    if file.is_binary:
        return _workbook_sheets(file) if file.text.start.startswith(b"PK") and is_workbook(file.path) else []
    if file.is_json:
        items = wrapped_items(file)
        first = list(enumerate(file.first_values if items is None else items[:_FIRST_ROWS], 1))
        if not any(isinstance(value, dict) for _, value in first):
            return []
        rows = list(_object_rows(lambda: iter(first)))
        return [Sheet("line" if file.is_json_lines else "item", rows, _json_rows, has_keys=True)]
    lines = [(number, line, None) for number, line in enumerate(file.head, 1)]
    return [
        Sheet("line", list(split_rows(lines, mark, padded=True)), partial(_text_rows, mark), separator=mark)
        for mark in SEPARATORS
        if any(mark in line for line in file.head)
    ]


def _text_rows(separator: str, file: DataFile, padded: bool = False) -> Iterator[Row]:
    return split_rows(file.text.lines(), separator, padded)


def wrapper_key(file: DataFile) -> str | None:
    """The key of a document that only wraps a list of objects, as in `{"data": [...]}`."""
    if len(file.first_values) != 1 or not isinstance(document := file.first_values[0], dict):
        return None
    lists = [key for key, value in document.items() if isinstance(value, list) and value]
    keys = [key for key in lists if len(document) == 1 or key.lower() in _WRAPPERS]
    if len(keys) != 1 or not isinstance(document[keys[0]][0], dict | list):
        return None
    return None if file.is_json_lines and sum(bool(line.strip()) for line in file.head) > 1 else keys[0]


def wrapped_items(file: DataFile) -> list[Any] | None:
    key = wrapper_key(file)
    return None if key is None else file.first_values[0][key]


def skip_beside_wrapper(file: DataFile) -> None:
    if wrapper := wrapper_key(file):
        for key in file.first_values[0]:
            if key != wrapper:
                file.skip(f'values of "{key}", which is not read', "line 1")


def _json_rows(file: DataFile) -> Iterator[Row]:
    def numbered() -> Iterator[tuple[int, Any]]:
        if (items := wrapped_items(file)) is not None:
            return enumerate(items, 1)
        return ((int(place.split()[-1]), value) for place, value in file.values())

    return _object_rows(numbered)


def _object_rows(numbered: Callable[[], Iterator[tuple[int, Any]]]) -> Iterator[Row]:
    keys = list(dict.fromkeys(chain.from_iterable(value for _, value in numbered() if isinstance(value, dict))))
    yield 0, keys, None
    for number, value in numbered():
        if isinstance(value, dict):
            yield number, [value.get(key) for key in keys], None
        else:
            yield number, [], "not a JSON object, as the other rows are. Mend or remove it."


@contextmanager
def _reading(file: DataFile, kind: str) -> Iterator[None]:
    try:
        yield
    except DataError:
        raise
    except Exception as error:  # on a damaged file, these libraries pass on whatever their parsers raise
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise DataError(f"{file.path} cannot be read as {kind} ({cause}). Save or fetch it again.") from None


def _parquet_rows(file: DataFile) -> Iterator[Row]:
    from pyarrow.parquet import ParquetFile  # slow to import

    with _reading(file, "Parquet"), ParquetFile(file.path) as parquet:
        groups = (parquet.metadata.row_group(index) for index in range(parquet.num_row_groups))
        if sum(group.total_byte_size for group in groups) > MAX_UNPACKED_BYTES:
            raise unpacks_too_far(file.path)
        header = parquet.schema_arrow.names
        yield 0, header, None
        # `datasets` stores a ClassLabel as a number, and its names here.
        about = json.loads((parquet.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
        features = [about.get("info", {}).get("features", {}).get(name) for name in header]
        labels = [dict(enumerate(each.get("names", ()))) if isinstance(each, dict) else {} for each in features]
        number = 0
        for batch in parquet.iter_batches(batch_size=256, use_threads=False):
            columns = [
                [
                    names.get(value) if names else _as_in_json(value)
                    for value in column.to_pylist(maps_as_pydicts="lossy")
                ]
                for names, column in zip(labels, batch.columns, strict=True)
            ]
            for cells in zip(*columns, strict=True):
                number += 1
                yield number, list(cells), None


def _as_in_json(value: Any) -> Any:
    if isinstance(value, dict):  # a struct has a null for each key that only other rows have
        return {key: _as_in_json(item) for key, item in value.items() if item is not None or key == "content"}
    if isinstance(value, list):
        return [_as_in_json(item) for item in value]
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    return value if isinstance(value, str | int | float | None) else str(value)


def is_workbook(path: Path) -> bool:
    """Whether a file is an Excel workbook, which is a zip archive too. A damaged one is known by its name."""
    try:
        with zipfile.ZipFile(path) as archive:
            return "xl/workbook.xml" in archive.namelist()
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError):
        return path.suffix.lower() in (".xlsx", ".xlsm")


@contextmanager
def _workbook(file: DataFile) -> Iterator[Any]:
    from openpyxl import load_workbook  # slow to import

    with _reading(file, "a workbook"), file.path.open("rb") as stream:
        if sum(member.file_size for member in zipfile.ZipFile(stream).infolist()) > MAX_DOCUMENT_BYTES:
            raise too_large(file.path)
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            workbook = load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        yield workbook


def _workbook_sheets(file: DataFile) -> list[Sheet]:
    with _workbook(file) as workbook:
        return [
            Sheet("row", list(islice(_cells(sheet), _FIRST_ROWS)), partial(_workbook_rows, sheet.title), sheet.title)
            for sheet in workbook.worksheets
        ]


def _workbook_rows(name: str, file: DataFile) -> Iterator[Row]:
    with _workbook(file) as workbook:
        yield from _cells(workbook[name])


def _cells(sheet: Any) -> Iterator[Row]:
    from openpyxl.utils.escape import unescape

    def as_shown(cell: Any) -> Any:
        if isinstance(cell.value, str):
            return unescape(cell.value).replace("\r\n", "\n")
        if type(cell.value) is int and re.fullmatch("00+", cell.number_format):
            return str(cell.value).zfill(len(cell.number_format))
        if type(cell.value) in (int, float) and (percent := re.fullmatch(r"0(?:\.(0+))?%", cell.number_format)):
            return f"{cell.value:.{len(percent[1] or '')}%}"
        if hasattr(cell.value, "date") and "h" not in cell.number_format.lower():
            return cell.value.date().isoformat()
        return str(cell.value).upper() if isinstance(cell.value, bool) else _as_in_json(cell.value)

    sheet.reset_dimensions()  # some writers declare a size that leaves rows out
    for number, row in enumerate(sheet.iter_rows(), 1):
        if number > _LAST_SHEET_ROW:
            raise ValueError("it has more rows than a sheet can")
        if row:
            yield number, [as_shown(cell) for cell in row], None
