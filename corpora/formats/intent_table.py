"""A table of texts and their intents, such as BANKING77 and HWU64."""

from functools import partial

from ...dialogue import Dialogue, Json
from ...errors import DataError
from ..io.columns import is_among
from ..io.files import DataFile, Drafts
from ..io.tables import Table, cell_text, find_tables, likeliest_table, skip_the_rest
from .label_columns import ENTITIES, entities_in, entity_column

COLUMNS = {
    "text": ("text", "utterance", "query", "sentence", "message content question phrase example"),
    "intent": ("intent", "label", "category", "intent_name intent_label label_text label_name class"),
    "split": ("split",),
}


def fits(table: Table) -> bool:
    found = table.candidates(COLUMNS)
    return "text" in found and ("intent" in found or bool(entity_column(table)))


def detect(file: DataFile) -> bool:
    # Rows that have a speaker are turns of longer dialogues.
    return file.columns.keys() <= {*COLUMNS, *ENTITIES} and any(
        "intent" in file.columns or not any(is_among(name, ["role speaker sender"]) for name in table.header)
        for table in find_tables(file, fits)
    )


def read(file: DataFile) -> Drafts:
    if not (tables := find_tables(file, fits)):
        table = likeliest_table(file, COLUMNS)
        raise DataError(
            f"{file.path}, {table.place if table else 'line 1'}: the header must name a text column (text, utterance, "
            "query, sentence) and a label column (intent, label, category). Name yours with --columns "
            "text=NAME,intent=NAME, or, if there is no header, number them: --columns text=1,intent=2."
        )
    skip_the_rest(file, tables)
    for table in tables:
        for place, row in table.fields({**COLUMNS, **entity_column(table)}):
            yield place, partial(_convert, row, table.split)


def _convert(row: dict[str, Json], split: str | None) -> Dialogue:
    if not (intent := cell_text(row.get("intent")).strip()) and "intent" in row:
        raise DataError("the label is empty. Fill it in, or remove that row.")
    if not cell_text(row["text"]).strip():
        raise DataError("the text is empty. Fill it in, or remove that row.")
    return {
        "split": cell_text(row.get("split")).strip() or split,
        "messages": [
            {"role": "user", "content": cell_text(row["text"]), "intent": intent or None, "entities": entities_in(row)}
        ],
    }
