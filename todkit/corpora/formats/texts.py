"""Texts with no labels, to be answered: a table's text column, a JSON list of strings, or one text on each line."""

from functools import partial

from ...dialogue import Dialogue, Json
from ...errors import DataError
from ..io.files import DataFile, Drafts
from ..io.separated import unescape_formula
from ..io.tables import cell_text, read_tables
from .intent_table import COLUMNS as LABELLED

COLUMNS = {"text": LABELLED["text"], "id": ("id", "ticket_id message_id row_id")}


def is_list(file: DataFile) -> bool:
    """Whether a file is a JSON list of strings, among which may be nulls and numbers."""
    kinds = set(map(type, file.first_values))
    return str in kinds and not kinds & {dict, list} and not file.is_json_lines


def read(file: DataFile) -> Drafts:
    keep_blank = file.options.keep_blank

    def convert(row: dict[str, Json]) -> Dialogue:
        if not ((text := cell_text(row["text"])).strip() or keep_blank):
            raise DataError("the text is empty. Fill it in, or remove that row.")
        text = unescape_formula(text) if tables else text
        return {"id": cell_text(row.get("id")) or None, "messages": [{"role": "user", "content": text}]}

    tables = [] if is_list(file) else read_tables(file, lambda table: "text" in table.candidates(COLUMNS))
    if is_list(file):
        for place, value in file.values():
            if isinstance(value, dict | list):
                file.reject(place, "it is not a text. Make it a string, or remove it.")
            elif keep_blank or cell_text(value).strip():
                yield place, partial(convert, {"text": value})
    elif tables:
        for table in tables:
            yield from ((place, partial(convert, row)) for place, row in table.fields(COLUMNS, keep_blank))
    elif file.text.is_binary or file.is_json or file.options.columns or file.path.suffix.lower() in (".csv", ".tsv"):
        raise DataError(f"{file.path} has no text column. Name it with --columns text=NAME.")
    else:
        for number, line in enumerate(map(str.strip, file.lines()), 1):
            if line or keep_blank:
                yield f"line {number}", partial(convert, {"text": line})
