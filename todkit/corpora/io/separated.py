"""Divide lines into the cells of CSV and its relatives."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator

from ..options import MAX_RECORD_BYTES
from .decoding import Line, too_long

# Text that already has our apostrophe gets another, so that taking one off gives the text back.
_FORMULA = re.compile(r"'*(\s*[-=+@＝＋－＠]|[\t\r\n])")
_QUOTED_SIGN = re.compile(r"'[^'\s]+'\B")  # as in "'+' does nothing"


def escape_formula(text: str) -> str:
    """Put an apostrophe before a text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    return text.removeprefix("'") if _FORMULA.match(text) and not _QUOTED_SIGN.match(text) else text


def split_rows(
    lines: Iterable[Line], separator: str = ",", padded: bool = False
) -> Iterator[tuple[int, list[str], str | None]]:
    """Yield each row's first line number, its cells, and what is wrong with it. `padded` drops spaces after separators.

    After a stray quote, reading goes on from the next line, so that the rows it swallowed are not lost with it.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES + 2))
    source = iter(lines)
    taken: list[Line] = []
    put_back: deque[Line] = deque()

    def feed() -> Iterator[str]:
        size = 0
        while line := put_back.popleft() if put_back else next(source, None):
            size = size + 1 + len(line[1]) if taken else len(line[1])
            taken.append(line)
            if size > MAX_RECORD_BYTES:
                raise csv.Error(too_long("row"))
            yield line[1] + "\n"

    while True:
        try:
            for cells in csv.reader(feed(), delimiter=separator, skipinitialspace=padded, strict=True):
                # In TSV that is not quoted, two stray quotes would make one cell of the rows between them.
                if (
                    separator == "\t"
                    and len(taken) > 1
                    and all(line.count("\t") == len(cells) - 1 > 0 for _, line, _ in taken)
                ):
                    raise csv.Error("stray quotes")
                yield taken[0][0], cells, next((fault for _, _, fault in taken if fault), None)
                taken.clear()
            return
        except csv.Error as error:
            number, text, fault = taken[0]
            put_back.extendleft(reversed(taken[1:]))
            taken.clear()
            if str(error) == too_long("row"):
                yield number, [], fault or f"{error} A quote that is never closed has the same effect."
            elif separator == "\t":  # many writers of TSV do not quote, so a text may open with a quotation
                yield number, text.removesuffix("\r").split("\t"), fault
            else:
                yield number, [], fault or broken_row(str(error))


def broken_row(cause: str) -> str:
    return f"broken CSV ({cause}). Mend or remove that row."
