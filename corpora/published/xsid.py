"""xSID's CoNLL files: comments give a text and its intent, and then each word has a line with its slot tag."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby

from ...dialogue import Dialogue
from ...errors import DataError
from ..io.files import DataFile

_COMMENT = re.compile(r"# (id|text|intent) ?[=:](.*)")
_WORD = re.compile(r"\d+\t[^\t]*\t[^\t]*\t(O|[BI]-\S+)\s*")


def detect(file: DataFile) -> bool:
    return {"text", "intent"} <= _comments(file.head).keys() and any(map(_WORD.fullmatch, file.head))


def read(file: DataFile) -> Iterator[tuple[str, Callable[[], Dialogue]]]:
    for filled, run in groupby(enumerate(file.lines(), 1), key=lambda numbered: bool(numbered[1].strip())):
        if filled:
            lines = dict(run)
            yield f"line {min(lines)}", partial(_convert, file, lines)


def _comments(lines: list[str]) -> dict[str, str]:
    return {match[1]: match[2].strip() for line in lines if (match := _COMMENT.fullmatch(line))}


def _convert(file: DataFile, lines: dict[int, str]) -> Dialogue:
    said = _comments(list(lines.values()))
    if not (said.get("text") and said.get("intent")):
        raise DataError('a text needs the lines "# text = ..." and "# intent = ...". Mend or remove it.')
    for number, line in lines.items():
        if (word := _WORD.fullmatch(line)) and word[1] != "O":
            file.skip("slot tags", f"line {number}")
    return {"id": said.get("id"), "messages": [{"role": "user", "content": said["text"], "intent": said["intent"]}]}
