"""Write a report's page and tables. What users typed stays text in both."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from ...configuration.staging import staged_path
from ...errors import UsageError
from ...inference.onnx_backend import import_optional

PAGE = "report.html"
# Text that already has our apostrophe gets another, so that taking one off always gives the text back.
_FORMULA = re.compile(r"'*(\s*[-=+@＝＋－＠]|[\t\r\n])")

Cell = str | float | None


def check_folder(folder: Path) -> None:
    if not (found := next(each for each in (folder, *folder.absolute().parents) if each.exists())).is_dir():
        raise UsageError(f"{found} is a file, so it cannot hold a report. Name a folder.")


def _as_text(cell: Cell) -> Cell:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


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
