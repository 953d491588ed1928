"""The rows of a CSV file, a workbook, a Parquet file or flat JSON objects, before any is known to be a header."""

import json
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, time
from functools import lru_cache, partial
from itertools import chain, islice
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

from ...dialogue import Json
from ...errors import DataError
from ..options import MAX_DOCUMENT_BYTES, MAX_RECORD_BYTES, MAX_UNPACKED_BYTES
from .archives import zip_members
from .decoding import too_large, too_long, unpacks_too_far
from .files import DataFile
from .nodes import Node
from .separated import split_rows

if TYPE_CHECKING:
    from openpyxl import Workbook
    from openpyxl.cell import Cell
    from openpyxl.worksheet.worksheet import Worksheet

Row = tuple[int, Sequence[Json], str | None]  # its number, its cells, and what is wrong with it

SEPARATORS = ",\t;|"
_FIRST_ROWS = 50
_LAST_SHEET_ROW = 2**20  # Excel's own limit
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')
_WRAPPERS = ("data", "conversations", "dialogues", "dialogs", "chats", "records", "rows", "items", "examples", "turns")


class Sheet(NamedTuple):
    """One sheet of a workbook, a text file as one separator divides it, or the whole of another file."""

    unit: str  # what a row is called in a message
    first_rows: list[Row]
    rows: Callable[[DataFile], Iterator[Row]] | None  # None for text, which has a separator
    name: str | None = None
    separator: str | None = None
    has_keys: bool = False  # row 0 is the header
    is_hidden: bool = False  # and then it has no rows

    def place(self, number: int) -> str:
        return (f'sheet "{self.name}", ' if self.name else "") + f"{self.unit} {max(number, 1)}"


@lru_cache(maxsize=1)  # several readers look at each file
def sheets_of(file: DataFile) -> list[Sheet]:
    if file.text.start.startswith(b"PAR1") and file.text.is_binary:
        return [Sheet("row", list(islice(_parquet_rows(file), _FIRST_ROWS)), _parquet_rows, has_keys=True)]
    if file.text.is_binary:
        members = zip_members(file.path)  # a damaged workbook is known by its name
        is_workbook = "xl/workbook.xml" in members if members else file.has_suffix(".xlsx", ".xlsm")
        return _workbook_sheets(file) if is_workbook and file.text.start.startswith(b"PK") else []
    if file.is_json:
        first = list(enumerate(wrapped(file)[1][:_FIRST_ROWS] or file.first_values, 1))
        if not any(isinstance(value, dict) for _, value in first):
            return []
        rows = list(_object_rows(first, first))
        return [Sheet("line" if file.is_json_lines else "item", rows, _json_rows, has_keys=True)]
    marks = [mark for mark in SEPARATORS if any(mark in line for line in file.head)]
    marks = marks or ([","] if file.has_suffix(".csv", ".tsv") else [])  # one column
    return [Sheet("line", _first_text_rows(file, mark), None, separator=mark) for mark in marks]


def _first_text_rows(file: DataFile, separator: str) -> list[Row]:
    lines = ((number, line, None) for number, line in enumerate(file.opening_lines(), 1))
    return list(islice(split_rows(lines, separator, padded=True), _FIRST_ROWS))


def wrapped(file: DataFile) -> tuple[str, list[Json]]:
    """The key and the items of a document that only wraps a list of objects, as in `{"data": [...]}`, or no items."""
    document = file.first_values[0] if len(file.first_values) == 1 else None
    if isinstance(document, dict) and not (file.is_json_lines and len(file.filled_head) > 1):
        lists = [(key, value) for key, value in document.items() if isinstance(value, list) and value]
        lists = [(key, value) for key, value in lists if len(document) == 1 or key.lower() in _WRAPPERS]
        if len(lists) == 1 and isinstance(lists[0][1][0], dict | list):
            return lists[0]
    return "", []


def skip_beside_wrapper(file: DataFile) -> None:
    wrapper, items = wrapped(file)
    for key in Node(file.first_values[0]).fields if items else ():
        if key != wrapper:
            file.skip(f'values of "{key}", which is not read', "line 1")


def _json_rows(file: DataFile) -> Iterator[Row]:
    def numbered() -> Iterator[tuple[int, Json]]:
        if items := wrapped(file)[1]:
            return enumerate(items, 1)
        return ((int(place.split()[-1]), value) for place, value in file.values())

    return _object_rows(numbered(), numbered())


def _object_rows(first_pass: Iterable[tuple[int, Json]], second_pass: Iterable[tuple[int, Json]]) -> Iterator[Row]:
    keys = list(dict.fromkeys(chain.from_iterable(value for _, value in first_pass if isinstance(value, dict))))
    yield 0, keys, None
    for number, value in second_pass:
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
        groups = [parquet.metadata.row_group(index) for index in range(parquet.num_row_groups)]
        if sum(group.total_byte_size for group in groups) > MAX_UNPACKED_BYTES:
            raise unpacks_too_far(file.path)
        if any(group.total_byte_size > MAX_RECORD_BYTES * max(group.num_rows, 1) for group in groups):
            raise DataError(f"{file.path}: {too_long('average row')}")
        header = parquet.schema_arrow.names
        yield 0, header, None
        # `datasets` stores a ClassLabel as a number, and its names here.
        about = json.loads((parquet.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
        features = [about.get("info", {}).get("features", {}).get(name) for name in header]
        labels = [dict(enumerate(each.get("names", ()))) if isinstance(each, dict) else {} for each in features]
        rows = (
            zip(*(column.to_pylist(maps_as_pydicts="lossy") for column in batch.columns), strict=True)
            for batch in parquet.iter_batches(batch_size=256, use_threads=False)
        )
        for number, row in enumerate(chain.from_iterable(rows), 1):
            cells = zip(labels, row, strict=True)
            yield number, [names.get(value) if names else _as_in_json(value) for names, value in cells], None


def _as_in_json(value: object) -> Json:
    if isinstance(value, dict):  # a struct has a null for each key that only other rows have
        return {key: _as_in_json(item) for key, item in value.items() if item is not None or key == "content"}
    if isinstance(value, list):
        return [_as_in_json(item) for item in value]
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    return value if isinstance(value, str | int | float | None) else str(value)


@contextmanager
def _workbook(file: DataFile) -> Iterator["Workbook"]:
    from openpyxl import load_workbook  # slow to import

    with _reading(file, "a workbook"), file.path.open("rb") as stream:
        if sum(zip_members(file.path).values()) > MAX_DOCUMENT_BYTES:
            raise too_large(file.path)
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            workbook = load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        yield workbook


def _workbook_sheets(file: DataFile) -> list[Sheet]:
    with _workbook(file) as workbook:
        return list(map(_workbook_sheet, workbook))


def _workbook_sheet(sheet: "Worksheet") -> Sheet:
    is_hidden = sheet.sheet_state != "visible"
    rows = [] if is_hidden else list(islice(filter(itemgetter(1), _cells(sheet)), _FIRST_ROWS))
    return Sheet("row", rows, partial(_workbook_rows, sheet.title), sheet.title, is_hidden=is_hidden)


def _workbook_rows(name: str, file: DataFile) -> Iterator[Row]:
    with _workbook(file) as workbook:
        yield from _cells(workbook[name])


def _cells(sheet: "Worksheet") -> Iterator[Row]:
    from openpyxl.utils.escape import unescape

    def as_shown(cell: "Cell") -> Json:
        if isinstance(cell.value, str):
            return unescape(cell.value)
        if type(cell.value) is int and re.fullmatch("00+", cell.number_format):
            return str(cell.value).zfill(len(cell.number_format))
        if type(cell.value) in (int, float) and (percent := re.fullmatch(r"0(?:\.(0+))?%", cell.number_format)):
            return f"{cell.value:.{len(percent[1] or '')}%}"
        if isinstance(cell.value, datetime) and cell.value.time() == time() and "h" not in cell.number_format.lower():
            return cell.value.date().isoformat()
        return str(cell.value).upper() if isinstance(cell.value, bool) else _as_in_json(cell.value)

    sheet.reset_dimensions()  # some writers declare a size that leaves rows out
    ends, above = _merged_ranges(sheet), dict[int, tuple[Json, int]]()
    for number, row in enumerate(sheet.iter_rows(), 1):
        if number > _LAST_SHEET_ROW:
            raise ValueError("it has more rows than a sheet can")
        cells = [as_shown(cell) for cell in row]
        if any(cell is not None for cell in cells):  # else the merged cells only make one row taller
            for at, (value, last) in above.items():
                if number <= last:
                    cells += [None] * (at + 1 - len(cells))
                    cells[at] = value
        for at, cell in enumerate(cells if ends else ()):
            if (number, at) in ends:
                above[at] = cell, ends[number, at]
        yield number, cells, None


def _merged_ranges(sheet: "Worksheet") -> dict[tuple[int, int], int]:
    """The last row of each merged range, by its first row and column. openpyxl's own need every cell loaded."""
    from openpyxl.utils import column_index_from_string

    ends, tail = {}, b""
    with sheet._get_source() as xml:
        while block := xml.read(2**20):
            for column, first, last in _MERGED.findall(tail + block):
                ends[int(first), column_index_from_string(column.decode()) - 1] = int(last)
            tail = block[-100:]
    return ends
