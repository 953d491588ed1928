"""Microsoft's end-to-end dialogue challenge: a turn a line, in tab-separated columns, with one act a column last."""

import re
from functools import partial
from itertools import groupby

from ...dialogue import Dialogue, Message
from ...errors import DataError
from ..io.files import DataFile, Drafts
from .layouts import role_of

_COLUMNS = ["session.ID", "Message.ID", "Message.Timestamp", "Message.From", "Message.Text"]
# Only some texts are quoted as in CSV. In the others a quotation mark is a character like any other.
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_ACT = re.compile(r'[\s"]*(\w+)\s*\(')


def detect(file: DataFile) -> bool:
    return _is_header("".join(file.filled_head[:1]))


def read(file: DataFile) -> Drafts:
    lines = enumerate(file.lines(), 1)
    rows = ((number, line.split("\t")) for number, line in lines if line.strip() and not _is_header(line))
    for session, run in groupby(rows, key=lambda row: row[1][0].strip()):
        turns = list(run)
        yield f"line {turns[0][0]}", partial(_convert, session, turns)


def _is_header(line: str) -> bool:
    return [cell.strip() for cell in line.split("\t")[: len(_COLUMNS)]] == _COLUMNS


def _convert(session: str, turns: list[tuple[int, list[str]]]) -> Dialogue:
    messages = []
    for number, cells in turns:
        if len(cells) < len(_COLUMNS):
            raise DataError(f"line {number} has {len(cells)} of the {len(_COLUMNS)} columns needed. Mend or remove it.")
        speaker, text, *labels = cells[3:]
        if quoted := _QUOTED.fullmatch(text):
            text = quoted[1].replace('""', '"')
        message: Message = {"role": role_of(speaker, "user", "agent"), "content": text.strip()}
        acts = sorted({act[1].lower() for label in labels if (act := _ACT.match(label))})
        if acts and message["role"] == "assistant":
            message["acts"] = acts
        messages.append(message)
    return {"id": session, "messages": messages}
