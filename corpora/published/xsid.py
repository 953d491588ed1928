"""xSID's CoNLL files: comments give a text and its intent, and then each word has a line with its slot tag."""

import re
from collections.abc import Iterable
from functools import partial

from ...dialogue import Dialogue
from ...errors import DataError
from ..io.files import DataFile, Drafts

_COMMENT = re.compile(r"# (id|text|intent) ?[=:](.*)")
_WORD = re.compile(r"\d+\t[^\t]*\t[^\t]*\t(O|[BI]-\S+)\s*")


def detect(file: DataFile) -> bool:
    return {"text", "intent"} <= _comments(file.head).keys() and any(map(_WORD.fullmatch, file.head))


def read(file: DataFile) -> Drafts:
    return ((f"line {min(lines)}", partial(_convert, file, lines)) for lines in file.blocks())


def _comments(lines: Iterable[str]) -> dict[str, str]:
    return {match[1]: match[2].strip() for line in lines if (match := _COMMENT.fullmatch(line))}


def _convert(file: DataFile, lines: dict[int, str]) -> Dialogue:
    given = _comments(lines.values())
    if not (given.get("text") and given.get("intent")):
        raise DataError('a text needs the lines "# text = ..." and "# intent = ...". Mend or remove it.')
    for number, line in lines.items():
        if (word := _WORD.fullmatch(line)) and word[1] != "O":
            file.skip("slot tags", f"line {number}")
    return {"id": given.get("id"), "messages": [{"role": "user", "content": given["text"], "intent": given["intent"]}]}
