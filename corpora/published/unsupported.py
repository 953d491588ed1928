"""Corpora that look like something we read, and are refused by name so that they are not misread."""

import re

from ...errors import DataError
from ..io.files import DataFile

_NUMBERED = re.compile(r"\d+ ")
_BABI = re.compile(r"\d+ (<SILENCE>\t|.*\tapi_call |resto_\S+ R_\w+ )")
_KVPI = re.compile(r"\{'(constellation|loc|gender)':[^\t]*\} <SEP> [^\t]*\t\d\t\d\t")


def refuse(file: DataFile) -> None:
    """Raise a DataError if the file is from one of them."""
    if reason := _refusal(file):
        raise DataError(f"{file.path}: {reason}. Leave the file out, or convert it to JSON Lines records.")


def _refusal(file: DataFile) -> str | None:
    filled = [line for line in file.head if line.strip()]
    if filled and _KVPI.match(filled[0]):
        return "KvPI is not supported, as its rows are single responses with no dialogue"
    if all(map(_NUMBERED.match, filled)) and any(map(_BABI.match, filled)):
        return "bAbI dialog is not supported, as its turns are mixed with API calls, database facts and silences"
    return None
