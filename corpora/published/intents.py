"""Readers of the corpora of single texts and their intents."""

import re
from collections.abc import Iterable
from functools import partial

from ...dialogue import Dialogue, Json
from ...errors import DataError
from ..io.files import DataFile, Drafts
from ..records import SPLIT_NAMES
from .layouts import entries

_XSID_COMMENT = re.compile(r"# (id|text|intent) ?[=:](.*)")
_XSID_WORD = re.compile(r"\d+\t[^\t]*\t[^\t]*\t(O|[BI]-\S+)\s*")


def is_clinc150(file: DataFile) -> bool:
    # Pairs of strings could be anything, such as questions and answers. The out-of-scope rows give the corpus away.
    return any(
        isinstance(row, list) and row[1:] == ["oos"]
        for splits in file.first_values
        for key, rows in (splits.items() if isinstance(splits, dict) else ())
        if key.removeprefix("oos_") in SPLIT_NAMES and isinstance(rows, list)
        for row in rows
    )


def read_clinc150(file: DataFile) -> Drafts:
    """CLINC150: one JSON object that maps splits to rows of a text and its intent."""
    for key, rows in entries(file, layout := "CLINC150 is one JSON object that maps splits to lists of rows"):
        if not isinstance(rows.value, list):
            raise DataError(f"{file.path}, {key}: {layout}.")
        for number, row in enumerate(rows.value, 1):
            yield f"row {number} of {key}", partial(_clinc150, key.removeprefix("oos_"), row)


def _clinc150(split: str, row: Json) -> Dialogue:
    if not (isinstance(row, list) and len(row) == 2 and all(isinstance(cell, str) for cell in row)):
        raise DataError('expected a text and its intent, as in ["wake me at six", "alarm"]. Mend or remove it.')
    return {"split": split, "messages": [{"role": "user", "content": row[0], "intent": row[1]}]}


def is_xsid(file: DataFile) -> bool:
    return {"text", "intent"} <= _comments(file.head).keys() and any(map(_XSID_WORD.fullmatch, file.head))


def read_xsid(file: DataFile) -> Drafts:
    """xSID's CoNLL files: comments give a text and its intent, and then each word has a line with its slot tag."""
    return ((f"line {min(lines)}", partial(_xsid, file, lines)) for lines in file.blocks())


def _comments(lines: Iterable[str]) -> dict[str, str]:
    return {match[1]: match[2].strip() for line in lines if (match := _XSID_COMMENT.fullmatch(line))}


def _xsid(file: DataFile, lines: dict[int, str]) -> Dialogue:
    given = _comments(lines.values())
    if not (given.get("text") and given.get("intent")):
        raise DataError('a text needs the lines "# text = ..." and "# intent = ...". Mend or remove it.')
    for number, line in lines.items():
        if (word := _XSID_WORD.fullmatch(line)) and word[1] != "O":
            file.skip("slot tags", f"line {number}")
    return {"id": given.get("id"), "messages": [{"role": "user", "content": given["text"], "intent": given["intent"]}]}
