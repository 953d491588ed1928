"""A table of texts and their intents, such as BANKING77 and HWU64."""

from functools import partial

from ...dialogue import Dialogue, Json
from ...errors import DataError
from ..findings import short_list
from ..io.columns import is_among
from ..io.files import DataFile, Drafts
from ..io.separated import unescape_formula
from ..io.tables import Table, cell_text, find_tables, likeliest_table, read_tables
from ..labels import UNGROUPED, normalize_label
from ..options import UnlabelledTexts
from .conversations import has_conversations
from .label_columns import (
    ENTITIES,
    entities_in,
    entity_column,
    intent_names,
    intents_in,
    marked_intent,
    one_hot_columns,
)
from .qa_table import ANSWER
from .turn_table import role_columns

COLUMNS = {
    "text": ("text", "utterance", "query", "sentence", "message content question phrase example"),
    "intent": ("intent", "label", "category", "intent_name intent_label label_text label_name class"),
    "intents": ("intents",),
    "split": ("split",),
}
_MARK = "="  # opens the field of an intent's own column


def fits(table: Table) -> bool:
    found = table.candidates(COLUMNS)
    return "text" in found and bool(found.keys() & {"intent", "intents"} or (entity_column(table) or _one_hot(table)))


def _one_hot(table: Table) -> dict[str, int]:
    found = table.candidates({**COLUMNS, "answer": ANSWER})
    return {} if found.keys() & {"intent", "intents", "answer"} else one_hot_columns(table, found.get("text", ()))


def _verdicts(table: Table) -> dict[str, int]:
    """The position of the column in which Prodigy says whether the annotator accepted a row's label."""
    cells = table.first_cells(at := table.header.index("answer")) if "answer" in table.header else []
    return {"verdict": at} if cells and all(cell in ("accept", "reject", "ignore") for cell in cells) else {}


def _holds_turns(table: Table) -> bool:
    has_speakers = any(is_among(name, ["role speaker sender"]) for name in table.header) or role_columns(table)
    taken = [*_one_hot(table).values(), *table.candidates(COLUMNS)["text"]]
    return bool(has_speakers) or has_conversations(table, taken)


def detect(file: DataFile) -> bool:
    return file.columns.keys() <= {*COLUMNS, *ENTITIES, "id"} and any(
        "intent" in file.columns or _verdicts(table) or not _holds_turns(table) for table in find_tables(file, fits)
    )


def read(file: DataFile) -> Drafts:
    if not (tables := read_tables(file, fits)):
        table = likeliest_table(file, COLUMNS)
        raise DataError(
            f"{file.path}, {table.place if table else 'line 1'}: the header must name a text column (text, utterance, "
            "query, sentence) and a label column (intent, label, category). Name yours with --columns "
            "text=NAME,intent=NAME, or, if there is no header, number them: --columns text=1,intent=2."
        )
    for table in tables:
        if marks := {_MARK + name: at for name, at in _one_hot(table).items()}:
            file.note(f"has no label column, so these were read as one for each intent: {short_list(_one_hot(table))}.")
        if not (verdicts := _verdicts(table)) and table.candidates({"answer": ANSWER}):
            file.note("was read as labelled texts, without its answers. To read them too, give --format qa-table.")
        for place, row in table.fields({**intent_names(table, COLUMNS), **entity_column(table)}, at=marks | verdicts):
            if row.get("verdict", "accept") != "accept":
                file.skip("texts whose label was not accepted", place)
            elif row.get("intent") == UNGROUPED:
                file.skip(f"texts that are still labelled {UNGROUPED}", place)
            else:
                yield place, partial(_convert, row, table.split)


def _convert(row: dict[str, Json], split: str | None) -> Dialogue:
    if not (intent := normalize_label(cell_text(row.get("intent")))) and "intent" in row and "intents" not in row:
        raise UnlabelledTexts(
            "the label is empty. Fill it in or remove that row. To read no labels, give --format texts."
        )
    if "intent" not in row and (marks := {key[1:]: cell for key, cell in row.items() if key.startswith(_MARK)}):
        intent = marked_intent(marks)
    if not (text := cell_text(row["text"])).strip():
        raise DataError("the text is empty. Fill it in, or remove that row.")
    several = {"intents": intents_in(row["intents"])} if "intents" in row else {}
    if not (entities := entities_in(row)):  # offsets count every character
        text = unescape_formula(text)
    return {
        "split": cell_text(row.get("split")).strip() or split,
        "messages": [{"role": "user", "content": text, "intent": intent or None, "entities": entities, **several}],
    }
