"""DailyDialog: one dialogue a line, each turn ending in `__eou__`. Columns of labels may follow, after a tab."""

from functools import partial

from ...dialogue import Dialogue
from ...errors import DataError
from ..io.files import DataFile, Drafts
from .layouts import alternating

_END = "__eou__"


def detect(file: DataFile) -> bool:
    filled = file.filled_head
    # Most lines will do, so that a broken one is reported as such. A README that shows an example will not.
    return 2 * sum(line.split("\t")[0].rstrip().endswith(_END) for line in filled) > len(filled)


def read(file: DataFile) -> Drafts:
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            yield f"line {number}", partial(_convert, line)


def _convert(line: str) -> Dialogue:
    text, end, rest = line.rpartition(_END)
    if not end or rest.split("\t")[0].strip():
        raise DataError(f"each turn must end in {_END}. Mend or remove that line.")
    return alternating(text.split(_END))
