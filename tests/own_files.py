"""Write a user's file and read it back."""

import csv
import io
import json

from todkit.corpora.format_table import detect_format, read_file
from todkit.corpora.io.files import DataFile
from todkit.corpora.options import ReadOptions


def data_file(folder, content, name="data", **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return DataFile(folder / name, options=ReadOptions(**options))


def records_of(file):
    return list(read_file(file, file.options.format or detect_format(file)))


def messages_of(file):
    return [record["messages"] for record in records_of(file)]


def spans_of(file):
    """For each text, its entities' names, the words that their offsets give, and their values."""
    return [
        [
            (each["entity"], message["content"][each["start"] : each["end"]], each["value"])
            for each in message["entities"]
        ]
        for [message] in messages_of(file)
    ]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue().encode()


def as_objects(rows):
    return [{key: cell for key, cell in zip(rows[0], row, strict=True) if cell is not None} for row in rows[1:]]


def as_json_lines(values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values).encode()


def as_xlsx(rows=None, **sheets):
    from openpyxl import Workbook

    workbook, saved = Workbook(write_only=True), io.BytesIO()
    for name, cells in (sheets or {"Sheet": rows}).items():
        sheet = workbook.create_sheet(name)
        for row in cells:
            sheet.append(row)
    workbook.save(saved)
    return saved.getvalue()


def as_parquet(rows, metadata=None):
    import pyarrow.parquet

    saved = io.BytesIO()
    columns = {name: list(cells) for name, *cells in zip(*rows, strict=True)}
    pyarrow.parquet.write_table(pyarrow.table(columns, metadata=metadata), saved)
    return saved.getvalue()


CONTAINERS = {
    "csv": as_csv,
    "tsv": lambda rows: as_csv(rows, delimiter="\t"),
    "semicolons": lambda rows: as_csv([["Export, May"], [], *rows, [None] * len(rows[0])], delimiter=";"),
    "xlsx": lambda rows: as_xlsx([["Export"], [], *([None, *row] for row in rows)]),
    "parquet": as_parquet,
    "jsonl": lambda rows: as_json_lines(as_objects(rows)),
    "json": lambda rows: json.dumps(as_objects(rows), indent=1).encode(),
    "wrapped": lambda rows: json.dumps({"data": as_objects(rows)}).encode(),
}
