"""Write a report's page and tables. What users typed stays text in both."""

import codecs
import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from ...configuration.staging import staged_path
from ...corpora.io.separated import escape_formula
from ...errors import UsageError
from ...inference.optional import import_optional

PAGE = "report.html"

Cell = str | float | None


def check_folder(folder: Path, command: str, *tables: str) -> None:
    """Refuse to replace any file but those that this command wrote earlier, such as a user's own labels.csv."""
    if not (found := next(each for each in (folder, *folder.absolute().parents) if each.exists())).is_dir():
        raise UsageError(f"{found} is a file, so it cannot hold a report. Name a folder.")
    if (folder / PAGE).is_file() and f'"generator" content="todkit {command}"'.encode() in (folder / PAGE).read_bytes():
        return
    for name in (PAGE, *tables):
        if (folder / name).exists():
            raise UsageError(f"{folder / name} exists, and is not from an earlier report. Name another folder.")


def _as_text(cell: Cell) -> Cell:
    return escape_formula(cell) if isinstance(cell, str) else cell


def _write(path: Path, content: bytes) -> None:
    with staged_path(path) as new:
        new.write_bytes(content)


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """Write a CSV file in which a text that a spreadsheet would run as a formula has an apostrophe before it."""
    table = io.StringIO()
    csv.writer(table).writerow(header)
    # Unquoted, a text would be cut at ";" where that is the separator, and its second half could be a formula.
    csv.writer(table, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_as_text, row) for row in rows)
    content = table.getvalue().encode()
    _write(path, content if content.isascii() else codecs.BOM_UTF8 + content)  # Excel needs the mark to read UTF-8


def write_page(folder: Path, template: str, **values: object) -> None:
    jinja2 = import_optional("jinja2", "jinja2")  # an ONNX export is scored without it

    loader = jinja2.FileSystemLoader(Path(__file__).with_name("pages"))
    pages = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    pages.filters |= {"thousands": "{:,}".format, "tenths": lambda value: "–" if value is None else f"{value:.1f}"}
    _write(folder / PAGE, pages.get_template(template).render(values).encode(errors="replace"))
