"""MultiWOZ 2.2 as plain text: one utterance a line, the user first, two blank lines between dialogues."""

from functools import partial
from itertools import groupby

from ..io.files import DataFile, Drafts
from .layouts import alternating

# The conversion to text put brackets round slot values, not always in pairs.
_NO_BRACKETS = str.maketrans("", "", "[]")


def detect(file: DataFile) -> bool:
    runs = [(filled, len(list(lines))) for filled, lines in groupby(file.head, key=lambda line: bool(line.strip()))]
    whole = runs[:-1]  # the head may cut the last run short
    return (
        len(runs) > 2  # one dialogue looks like any other text
        and runs[0][0]
        and all(length % 2 == 0 if filled else length == 2 for filled, length in whole)
        and not any(line.startswith((" ", "\t", "#")) for line in file.head)
    )


def read(file: DataFile) -> Drafts:
    for lines in file.blocks():
        yield f"line {min(lines)}", partial(alternating, [line.translate(_NO_BRACKETS) for line in lines.values()])
