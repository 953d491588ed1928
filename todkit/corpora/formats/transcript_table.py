"""A table with a whole transcript in one cell of each row."""

from collections.abc import Iterator

from ...errors import DataError
from ..io.columns import CONVERSATION, SPLIT, is_among
from ..io.files import DataFile, Drafts
from ..io.tables import Table, cell_text, find_tables, read_tables
from .roles import Roles, roles_remedy
from .transcript import Transcript, has_both_sides, labels_in, read_transcripts, turns_in

_COLUMNS = {"conversation": (*CONVERSATION, "id"), "split": SPLIT}
_USUAL_HEADER = ("id conversation_id transcript transcripts conversation dialogue dialog log chat_log text",)


def _lines(cell: object) -> list[str]:
    return cell.replace("\r\n", "\n").split("\n") if isinstance(cell, str) else []


def _positions(table: Table) -> list[int]:
    """The column that the user names, or else those in which most of the first cells have both sides."""
    if "transcript" in table.file.columns:
        return table.candidates({"transcript": ()}).get("transcript", [])
    roles = Roles(table.file)

    def holds_transcripts(at: int) -> bool:
        cells = table.first_cells(at)
        found = sum("\n" in str(cell) and has_both_sides(turns_in(_lines(cell), roles), roles) for cell in cells)
        return 2 * found >= len(cells) > 0

    is_header = not labels_in("\n".join(table.header).split("\n"))  # else the file has none, or is itself a transcript
    if any(is_among(str(cell)[:30], _USUAL_HEADER) for row in table.first_rows[:1] for cell in row):
        return []  # this row is a title, and the header follows
    return [at for at in range(len(table.header)) if is_header and holds_transcripts(at)]


def detect(file: DataFile) -> bool:
    return bool(find_tables(file, lambda table: bool(_positions(table))))


def read(file: DataFile) -> Drafts:
    problem = "has no column of transcripts. Name it with --columns transcript=NAME."
    tables = read_tables(file, lambda table: bool(_positions(table)), problem)

    def transcripts(reader: DataFile, roles: Roles) -> Iterator[Transcript]:
        for table in tables:
            yield from _transcripts(table if reader is file else table.quietly(), roles)

    return read_transcripts(file, transcripts)


def _transcripts(table: Table, roles: Roles) -> Iterator[Transcript]:
    first, *others = _positions(table)
    if others:
        raise DataError(table.lacks("several columns hold transcripts", f"transcript={table.header[first]}"))
    for place, row in table.fields(_COLUMNS, at={"transcript": first}):
        title, *turns = turns_in(lines := _lines(row["transcript"]), roles, place)
        if turns:
            if count := sum(bool(line.strip()) for line in title.lines):
                table.file.skip("titles and other lines outside turns", place, count)
            identifier, split = (cell_text(row.get(key)).strip() for key in _COLUMNS)
            yield Transcript(turns, identifier or None, split or table.split)
        elif any(map(str.strip, lines)):
            names = list(dict.fromkeys(labels_in(lines))) or ["Anna", "Ben"]
            table.file.reject(place, f'no line opens with a speaker such as "User:". {roles_remedy(names)}')
        else:
            table.file.skip("rows without text", place)
