"""Why a file that no reader takes may still hold dialogues, and which option would read them."""

from collections import Counter
from itertools import islice

from ...errors import DataError
from ..findings import short_list
from ..io.columns import is_among
from ..io.files import DataFile
from ..io.sheets import wrapped
from ..io.tables import Table, likeliest_table
from ..options import UnlabelledTexts
from . import intent_table, labelling_tools, texts, transcript, turn_table
from .jsonl import opens_with_message
from .roles import Roles, roles_remedy

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_COLUMNS = {**turn_table.COLUMNS, "intent": intent_table.COLUMNS["intent"]}


def explain_unknown(file: DataFile) -> DataError | None:
    """Return an error that names the file, the cause and the remedy, or None if it looks like nothing we read."""
    try:
        if file.text.start.startswith(_OLD_OFFICE):
            return DataError(
                f"{file.path} is in an old Office format, or has a password. Save it as .xlsx or CSV without one."
            )
        if not file.filled_head and not any(map(str.strip, file.lines())):
            return DataError(f"{file.path} is empty, so it holds no dialogues.")
        if file.path.suffix.lower() == ".json" and not file.is_json:
            next(file.values(), None)  # raises with the line of the fault
        for number, _, fault in [] if file.text.is_binary else islice(file.text.lines(), len(file.head)):
            if fault:
                return DataError(f"{file.path}, line {number}: {fault}")
        if texts.is_list(file):
            return UnlabelledTexts(
                f"{file.path} is a JSON list of strings. If each is one text with no label, give --format texts."
            )
        if file.is_json and any(isinstance(row, dict) and row.keys() == {"text"} for row in file.first_values[:1]):
            return UnlabelledTexts(f"{file.path} has texts with no labels. To read them so, give --format texts.")
        if labelling_tools.is_prodigy(file) or file.has(*labelling_tools.LABEL_STUDIO):
            return DataError(f"{file.path} holds no dialogues: none of its texts has an accepted annotation.")
        if turn_table.detect(file) or intent_table.detect(file):
            return DataError(f"{file.path} holds no dialogues: no row below its header has a text that can be read.")
        said = _explain_messages(file) or _explain_speakers(file)
        return DataError(said) if said else _explain_table(file)
    except DataError as error:
        return DataError(str(error))


def _explain_messages(file: DataFile) -> str | None:
    objects = [value for value in [*file.first_values, *wrapped(file)[1][:1]] if isinstance(value, dict)]
    for key, value in (entry for each in objects for entry in each.items()):
        if opens_with_message(value):
            remedy = f'If "{key}" holds them in every record, give --columns messages={key}'
            return f'{file.path} has no "messages". {remedy}; otherwise write one record a line.'
    return None


def _explain_speakers(file: DataFile) -> str | None:
    filled = file.filled_head
    if transcript.is_in_cells(filled[:2]):
        names = list(dict.fromkeys(transcript.labels_in(line.partition('"')[2] or line for line in filled[:9])))
        return (
            f"{file.path} has a whole transcript in each cell. Name that column with --columns transcript=NAME, or "
            f"without a header by its number. {roles_remedy(names or ['Anna', 'Ben'])}"
        )
    labels, roles = Counter(transcript.labels_in(filled)), Roles(file)
    if file.is_json or not labels or 2 * labels.total() <= len(filled) or len(labels) > max(2, labels.total() // 2):
        return None
    if unknown := [name for name in labels if roles.find(name) is None]:
        return (
            f"{file.path} looks like a transcript, but does not tell the user from the assistant among the speakers "
            f"{short_list(labels)}. {roles_remedy(unknown, any(roles.find(name) == 'user' for name in labels))}"
        )
    return f"{file.path} looks like a transcript, but not of a user and an assistant. Give --format transcript."


def _explain_table(file: DataFile) -> DataError | None:
    table = likeliest_table(file, _COLUMNS)
    if table is None:
        return None
    found = table.candidates(_COLUMNS)
    if file.is_json and not file.columns and "text" not in found and not _has_texts(table):
        return None
    for field, name in file.columns.items():
        if not table.candidates({field: ()}):
            return DataError(table.lacks(f"there is no column {name!r}", f"{field}=NAME"))
    rows = " To read each row as one labelled text, give --format intent-table." * intent_table.fits(table)
    if {"speaker", "text"} <= found.keys():
        return DataError(
            f"{turn_table.missing_columns(table)} If it is all one conversation, give --format turn-table.{rows}"
        )
    if rows or found.keys() & {"speaker", "conversation"}:
        return DataError(turn_table.missing_columns(table) + rows)
    if "text" in found and (sides := [name for name in table.header if is_among(name, ["direction from author"])]):
        return DataError(
            turn_table.missing_columns(table) + f" If {sides[0]} says who wrote each text, it is the speaker column."
        )
    turns = ",".join(f"{field}=NAME" for field in ("text", "speaker", "conversation") if field not in found)
    labelled = ",".join(f"{field}=NAME" for field in ("text", "intent") if field not in found)
    pairs = "answer=NAME" if "text" in found else "text=NAME,answer=NAME"
    example = f"{turns} for one turn a row, {labelled} for labelled texts, or {pairs} for questions and answers"
    numbers = "" if found or table.sheet.has_keys else " If there is no header, number them: --columns text=1,intent=2."
    said = table.lacks("cannot tell what the columns hold", example) + numbers
    if "text" in found:
        return UnlabelledTexts(f"{said} For texts with no labels, give --format texts.")
    return DataError(said)


def _has_texts(table: Table) -> bool:
    """Tell rows, of which some column could hold the texts, from a document that only happens to have keys."""
    cells = (cell for row in table.first_rows for cell in row if isinstance(cell, str))
    return len(table.first_rows) > 1 and any(" " in cell or not cell.isascii() or cell.isalpha() for cell in cells)


def describe(file: DataFile, format: str | None) -> DataError:
    """What was seen in a file for which `explain_unknown` has no remedy, and the option that may still read it."""
    if format:
        return DataError(f"{file.path} was read as {format}, and has no text of a turn.")
    if file.text.is_binary:
        return DataError(
            f"{file.path} is not text: it opens with {file.text.start[:8]!r}. Export it as CSV, xlsx, JSON or text."
        )
    opening = f"opens with {' '.join(' '.join(line[:80] for line in file.filled_head[:9]).split())[:80]!r}"
    if file.is_json:
        return DataError(f"{file.path} is JSON of an unknown layout, which {opening}.")
    if file.first_line.lstrip().startswith("<"):
        return DataError(f"{file.path} is HTML or XML, which is not read: it {opening}. Export it as CSV or JSON.")
    return UnlabelledTexts(
        f"{file.path} is text that {opening}. If each line is one text with no label, give --format texts."
    )
