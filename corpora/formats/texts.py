"""Texts with no labels, to be answered: a table's text column, or one text on each line."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ...errors import DataError
from ..io.files import DataFile
from ..io.tables import Table, cell_text, find_tables, skip_the_rest
from .intent_table import COLUMNS as LABELLED

COLUMNS = {"text": LABELLED["text"], "id": ("id", "ticket_id message_id row_id")}


def _fits(table: Table) -> bool:
    return "text" in table.candidates(COLUMNS)


def detect(file: DataFile) -> bool:
    return False  # any file would do, and a broken one of another format must stay an error


def read(file: DataFile) -> Iterator[tuple[str, Callable[[], dict[str, Any]]]]:
    if tables := find_tables(file, _fits):
        skip_the_rest(file, tables)
        yield from ((place, partial(_convert, row)) for table in tables for place, row in table.fields(COLUMNS))
    elif file.is_binary or file.is_json or file.options.columns or file.path.suffix.lower() in (".csv", ".tsv"):
        raise DataError(f"{file.path} has no text column. Name it with --columns text=NAME.")
    else:
        lines = ((number, line.strip()) for number, line in enumerate(file.lines(), 1))
        yield from ((f"line {number}", partial(_convert, {"text": line})) for number, line in lines if line)


def _convert(row: dict[str, Any]) -> dict[str, Any]:
    if not cell_text(row["text"]).strip():
        raise DataError("the text is empty. Fill it in, or remove that row.")
    return {"id": cell_text(row.get("id")) or None, "messages": [{"role": "user", "content": cell_text(row["text"])}]}
