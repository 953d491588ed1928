"""Tables: a header found among a sheet's first rows, and the rows below it as the fields that a reader wants."""

import ast
import json
import math
import warnings
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from ...dialogue import Json, plain_name
from ...errors import DataError
from ..entities import are_spans, count_fitting
from ..findings import short_list
from ..labels import SPREADSHEET_ERROR
from ..options import MAX_RECORD_BYTES
from ..records import SPLIT_NAMES
from .columns import Names, candidates
from .decoding import too_long
from .files import DataFile
from .json_text import parse_json
from .separated import broken_row, split_rows
from .sheets import Row, Sheet, sheets_of, skip_beside_wrapper, wrapped

_MOST_TITLE_ROWS = 10


def is_blank(cell: Json) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip()) or (type(cell) is float and math.isnan(cell))


def cell_text(cell: Json) -> str:
    """A cell as it was typed. A whole number that a spreadsheet or pandas made a float loses its point again."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, list | dict):
        raise DataError(f"expected text in a cell, not {str(cell)[:60]}. Mend that row, or see --columns.")
    return "" if is_blank(cell) else str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def cell_value(cell: Json) -> Json:
    """The list or object that a cell spells in JSON, or in Python as pandas writes it. Other cells stay as they are."""
    if not isinstance(cell, str) or not cell.lstrip().startswith(("[", "{")):
        return cell
    try:
        return parse_json(cell)
    except ValueError as error:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            with warnings.catch_warnings(action="ignore"):
                value = ast.literal_eval(cell.strip())
            return parse_json(json.dumps(value))
        raise DataError(f"a cell holds {error}") from None


def _formula_error(cells: Sequence[Json], positions: Iterable[int]) -> str | None:
    for at in positions:
        if at < len(cells) and isinstance(cell := cells[at], str) and SPREADSHEET_ERROR.fullmatch(cell.strip()):
            return f"a cell holds {cell.strip()}, a spreadsheet's error. Mend its formula, or remove that row."
    return None


def _with_plain_line_ends(row: dict[str, Json]) -> dict[str, Json]:
    """Return the row with LF for each CRLF, except in a text whose entities' offsets count both characters."""
    plain = {field: cell.replace("\r\n", "\n") if isinstance(cell, str) else cell for field, cell in row.items()}
    if isinstance(text := row.get("text"), str) and "\r\n" in text:
        with suppress(DataError):  # reported when the entities are read
            # Git or an editor may have changed the line ends after the offsets were counted.
            if (spans := cell_value(row.get("entities"))) and are_spans(spans):
                plain["text"] = max(text, str(plain["text"]), key=partial(count_fitting, spans))
    return plain


@dataclass
class Table:
    """A sheet, with one of its rows taken as the header. Row 0 lies above the first."""

    file: DataFile
    sheet: Sheet
    header_row: int
    header: list[str]
    first_rows: list[Sequence[Json]]

    @property
    def place(self) -> str:
        return self.sheet.place(self.header_row)

    @property
    def split(self) -> str | None:
        """The split that the name of the sheet, or of the key around the rows, gives."""
        return SPLIT_NAMES.get((self.sheet.name or wrapped(self.file)[0]).strip().lower())

    def candidates(self, names: Names) -> dict[str, list[int]]:
        return candidates(self.header, names, self.file.columns)

    def name_at(self, position: int) -> str:
        """A column's name, in the form that `Names` holds."""
        return plain_name(self.header[position])

    def first_cells(self, position: int) -> list[Json]:
        return [row[position] for row in self.first_rows if position < len(row) and not is_blank(row[position])]

    def first_cells_of(self, names: Names) -> list[Json]:
        """The first cells of all the columns that have one of these names."""
        return [cell for found in self.candidates(names).values() for at in found for cell in self.first_cells(at)]

    def quietly(self) -> "Table":
        return replace(self, file=self.file.quietly())

    def fields(
        self, names: Names, keep_blank: bool = False, at: Mapping[str, int] | None = None
    ) -> Iterator[tuple[str, dict[str, Json]]]:
        """Yield each filled row's place and its cells by field. `at` gives the positions of further fields."""
        file, rows = self.file, self._rows()
        if self.sheet.has_keys:  # later objects may have keys that the first ones lack
            self.header = [str(key) for key in next(rows)[1]]
        at = at or {}
        positions, header = {**self._positions(names, at.values()), **at}, self.header
        if unread := [name for position, name in enumerate(header) if name and position not in positions.values()]:
            file.skip(f"columns that are not read ({short_list(unread)})", self.place, len(unread))
        wanted = {field: plain_name(header[position]) for field, position in positions.items()}
        spellings = {header[position].casefold() for position in positions.values()}
        unnamed = [position for position, name in enumerate(header) if not name]
        for number, cells, fault in rows:
            place = self.sheet.place(number)
            if not fault and all(map(is_blank, cells)):
                if keep_blank:
                    yield place, dict.fromkeys(positions)
            elif not (fault or keep_blank) and (again := self._repeated_header(cells, wanted.values(), spellings)):
                file.skip("repeated headers", place)
                if any(again[at : at + 1] != [wanted[field]] for field, at in positions.items()):
                    positions = {field: again.index(name) for field, name in wanted.items()}
                if self.sheet.separator:
                    header, unnamed = again, [position for position, name in enumerate(again) if not name]
            elif fault := fault or self._fault(cells, header) or _formula_error(cells, positions.values()):
                file.reject(place, fault)
            else:
                cells = [*cells, *[None] * (max(len(header), len(self.header)) - len(cells))]
                if not all(map(is_blank, [cells[position] for position in unnamed] + cells[len(header) :])):
                    file.skip("rows' cells in columns without a name", place)
                row = {field: cells[position] for field, position in positions.items()}
                yield place, row if self.sheet.has_keys else _with_plain_line_ends(row)

    def _repeated_header(self, cells: Sequence[Json], wanted: Collection[str], spellings: set[str]) -> list[str] | None:
        """Return the names in a row that is a header again, as in joined files, whose columns may differ."""
        if not self.header_row and not self.sheet.has_keys:
            return None
        if not any(isinstance(cell, str) and cell.strip('\ufeff" ').casefold() in spellings for cell in cells):
            return None
        names = [plain_name(cell) if isinstance(cell, str) else "" for cell in cells]
        needed = wanted if len(wanted) > 1 else map(plain_name, self.header)
        return names if set(needed) <= set(names) else None

    def _rows(self) -> Iterator[Row]:
        sheet, file, mark = self.sheet, self.file, self.sheet.separator or ""
        # Spaces after separators belong to the text, unless the header has them too.
        padded = bool(mark) and f"{mark} " in "".join(file.head[self.header_row - 1 : self.header_row])
        for row in sheet.rows(file) if sheet.rows else split_rows(file.text.lines(keep_return=True), mark, padded):
            if row[0] > self.header_row or sheet.has_keys:
                yield row
            elif row[0] < self.header_row and (row[2] or not all(map(is_blank, row[1]))):
                file.skip("rows above the header", sheet.place(row[0]))

    def _fault(self, cells: Sequence[Json], header: Sequence[str]) -> str | None:
        if self.sheet.separator is None:
            is_long = any(isinstance(cell, str) and len(cell) > MAX_RECORD_BYTES for cell in cells)
            return too_long("cell") if is_long else None
        width = len(header)
        if len(cells) == width or (len(cells) < width and not any(header[len(cells) :])):
            return None
        # One row with a cell to spare has a separator in its text. When all have, it is the writer's habit.
        if len(cells) == width + 1 and is_blank(cells[-1]) and all(len(row) > width for row in self.first_rows):
            return None
        return broken_row(f"expected {width} cells, found {len(cells)}")

    def _positions(self, names: Names, taken: Container[int]) -> dict[str, int]:
        found = candidates(
            ["" if at in taken else name for at, name in enumerate(self.header)], names, self.file.columns
        )
        for field, name in self.file.columns.items():
            if field in names and field not in found:
                raise DataError(self.lacks(f"there is no column {name!r}", f"{field}=NAME"))
        for field, positions in found.items():
            if len(positions) > 1:
                rivals = [self.header[position] for position in positions]
                remedy = f"Choose one, as in --columns {field}={rivals[0]}" if len(set(rivals)) > 1 else "Rename one"
                raise DataError(
                    f"{self.file.path}, {self.place}: the columns {' and '.join(map(repr, rivals))} "
                    f"could each be the {field}. {remedy}."
                )
        return {field: positions[0] for field, positions in found.items()}

    def lacks(self, cause: str, example: str) -> str:
        return (
            f"{self.file.path}, {self.place}: {cause}. The columns are {short_list(filter(None, self.header))}. "
            f"Say which is which with --columns {example}."
        )


def possible_tables(file: DataFile, sheet: Sheet) -> Iterator[Table]:
    """A table for each of a sheet's first rows that could be its header."""
    filled = [(number, cells) for number, cells, _ in sheet.first_rows if not all(map(is_blank, cells))]
    given = file.columns.values()
    for index, (number, cells) in enumerate(filled[: 1 if sheet.has_keys else _MOST_TITLE_ROWS + 1]):
        below = [row for _, row in filled[index + 1 :]]
        # A README may show a header too, but prose follows it.
        if not (index and sheet.separator) or 2 * sum(len(row) >= len(cells) for row in below) > len(below):
            header = [str(cell) if sheet.has_keys else cell_text(cell).strip() for cell in cells]
            if not (index == 0 and given and all(name.isdigit() for name in given) and not sheet.has_keys):
                yield Table(file, sheet, number, header, below)
            else:  # columns by their numbers, in a file without a header
                numbers = [str(position) for position in range(1, len(cells) + 1)]
                yield Table(file, sheet, 0, numbers, [cells, *below])


def find_tables(file: DataFile, fits: Callable[[Table], bool]) -> list[Table]:
    """The tables that a reader can use: one for each such sheet of a workbook, and at most one in another file."""
    found = [next(filter(fits, possible_tables(file, sheet)), None) for sheet in sheets_of(file)]
    tables = [table for table in found if table is not None]
    if tables and tables[0].sheet.separator:
        return [min(tables, key=lambda table: (table.header_row, -len(table.header)))]
    return tables


def read_tables(file: DataFile, fits: Callable[[Table], bool], problem: str = "") -> list[Table]:
    """Find a reader's tables, and count what lies outside them. If there is none, a `problem` is raised."""
    if not (tables := find_tables(file, fits)):
        if problem:
            raise DataError(f"{file.path} {problem}")
        return []
    skip_beside_wrapper(file)
    for sheet in sheets_of(file):
        if sheet.is_hidden:
            file.skip("hidden sheets", f'sheet "{sheet.name}"')
        elif sheet.name and sheet.first_rows and all(table.sheet is not sheet for table in tables):
            file.skip("sheets without the columns", f'sheet "{sheet.name}"')
    return tables


def likeliest_table(file: DataFile, names: Names) -> Table | None:
    """The table to describe when none has the columns that a reader needs."""

    def evidence(table: Table) -> tuple[int, int]:
        return len(table.candidates(names)), sum(map(bool, table.header))

    def is_regular(table: Table) -> bool:
        alike = sum(len(row) == len(table.header) for row in table.first_rows)
        return sum(map(bool, table.header)) > 1 and (not table.sheet.separator or alike >= 0.8 * len(table.first_rows))

    tables = (table for sheet in sheets_of(file) for table in possible_tables(file, sheet))
    return max((table for table in tables if table.first_rows and is_regular(table)), key=evidence, default=None)
