"""From a file's bytes to its text, whatever its compression, encoding and line ends."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import math
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import accumulate, filterfalse
from pathlib import Path
from typing import IO, cast

from ...errors import DataError
from ..options import MAX_DOCUMENT_BYTES, MAX_RECORD_BYTES, MAX_UNPACKED_BYTES

_OPENERS: dict[bytes, Callable[[Path], io.BufferedIOBase]] = {
    b"\x1f\x8b": gzip.GzipFile,
    b"\xfd7zXZ": lzma.LZMAFile,
    b"BZh": bz2.BZ2File,
}
_BINARY_STARTS = (b"PK\x03\x04", b"PAR1\x15", b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"\xd0\xcf\x11\xe0")
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_CODE_PAGES = [*(f"cp{number}" for number in range(1250, 1258)), "cp874", "cp932", "gb18030", "cp949", "cp950"]
_SAMPLE_SIZE = 2**16
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")
_UNDECODED = re.compile("[\udc80-\udcff]")
# What is left of a UTF-8 character when a line is cut. Other last bytes are more often a code page's letters.
_CUT_CHARACTER = re.compile("(?:[\udcc2\udcc3\udce2\udcf0]|[\udce2-\udcf4][\udc80-\udcbf]{1,2})$")

# "surrogateescape" marks only bytes above 127, which is not enough for UTF-16 or the double-byte code pages.
_MARK_DAMAGE = "todkit.mark"
codecs.register_error(_MARK_DAMAGE, lambda error: ("\udcff", getattr(error, "end", 0)))

Line = tuple[int, str, str | None]  # its number, its text, and what is wrong with it


def too_long(what: str) -> str:
    return f"the {what} is longer than the limit of {MAX_RECORD_BYTES / 2**20:g} MiB. Shorten or remove it."


def too_large(path: Path) -> DataError:
    return DataError(
        f"{path} holds more than {MAX_DOCUMENT_BYTES / 2**30:g} GiB, the limit for a file that is parsed whole. "
        "Divide it, or save it as JSON Lines or CSV."
    )


def unpacks_too_far(path: Path) -> DataError:
    return DataError(f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES / 2**30:g} GiB. Divide it.")


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


class TextFile:
    """A file's text. A byte-order mark names its encoding; else `encoding` does; else it is UTF-8 or a code page."""

    def __init__(self, path: Path, encoding: str | None, note: Callable[[str], None]) -> None:
        self.path, self._note = path, note
        with self._bytes() as stream:
            self.start = stream.read(4096)
        # It knows the marks, and UTF-16 and UTF-32 by their zeros.
        self._encoding: str = json.detect_encoding(self.start)
        if not self.start.startswith(_MARKS):
            is_wide = 10 * self.start.count(0) > len(self.start)
            self._encoding = encoding or (self._encoding if is_wide else "utf-8")
        self._may_guess = not encoding and self._encoding == "utf-8"
        try:
            "a".encode(self._encoding)
            sample = self.start.decode(self._encoding, "replace")
        except (LookupError, ValueError):
            raise DataError(f"The encoding {encoding!r} is unknown. Name one such as utf-8 or cp1252.") from None
        # A stray NUL does not make a text binary; a tenth of random bytes are control characters.
        self.is_binary = self.start.startswith(_BINARY_STARTS) or len(_CONTROL.findall(sample)) > 1 + len(sample) // 40

    @contextmanager
    def _bytes(self) -> Iterator[io.BufferedIOBase]:
        try:
            with self.path.open("rb") as raw:
                opener = next((opener for start, opener in _OPENERS.items() if raw.peek(5).startswith(start)), None)
                self._most_bytes = MAX_UNPACKED_BYTES if opener else math.inf
                with opener(self.path) if opener else raw as stream:
                    yield stream
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise DataError(f"{self.path} cannot be read: {error}. If it is damaged, fetch it again.") from None

    def _pieces(self, size: int, by_line: bool = True) -> Iterator[str]:
        """The text in pieces of at most `size` characters."""
        if self.is_binary:
            raise DataError(f"{self.path} is not a text file. If it is, name its encoding with --encoding NAME.")
        errors, total = "surrogateescape" if self._may_guess else _MARK_DAMAGE, 0
        try:
            with self._bytes() as stream, io.TextIOWrapper(cast(IO[bytes], stream), self._encoding, errors) as text:
                while piece := text.readline(size) if by_line else text.read(size):
                    if (total := total + (len(piece) if piece.isascii() else _size(piece))) > self._most_bytes:
                        raise unpacks_too_far(self.path)
                    yield piece
        except UnicodeError as error:
            raise DataError(f"{self.path} is not {self._encoding} text ({error}). Try another --encoding.") from None

    @cached_property
    def _code_page(self) -> str | None:
        """The likeliest code page of a file that is not UTF-8, judged by its first lines that are not ASCII."""
        sample, size = [], 0
        for line in filterfalse(str.isascii, self._pieces(_SAMPLE_SIZE)):
            sample.append(line)
            if (size := size + len(line)) >= _SAMPLE_SIZE:
                break
        damaged = sum(bool(_UNDECODED.search(_CUT_CHARACTER.sub("", line))) for line in sample)
        joined = "".join(sample)
        undecoded = len(_UNDECODED.findall(joined))
        decoded = len(joined) - len(joined.encode("ascii", "ignore")) - undecoded
        # Text in a code page is seldom valid UTF-8 by chance, so a fair share of valid text settles the matter.
        if 5 * damaged <= 4 * len(sample) or decoded >= undecoded:
            return None
        from charset_normalizer import from_bytes  # slow to import

        matches = from_bytes(joined.encode(errors="surrogateescape"), cp_isolation=_CODE_PAGES)
        if (best := matches.best()) is None:
            return None
        # A few accents fit many code pages equally well, and this one is by far the commonest.
        tied = (match for match in matches if match.chaos <= best.chaos)
        name = "cp1252" if any("cp1252" in match.could_be_from_charset for match in tied) else best.encoding
        self._note(f"is not UTF-8, and was read as {name}. If its letters look wrong, give --encoding NAME.")
        return name

    def _settle(self, text: str) -> tuple[str, str | None]:
        """Text in its true encoding, and what is wrong with it."""
        if text.isascii():
            return text, None
        if code_page := self._code_page if self._may_guess else None:
            text = text.encode(errors="surrogateescape").decode(code_page, _MARK_DAMAGE)
        try:
            text.encode()
        except UnicodeEncodeError:
            name = (code_page or self._encoding).upper().removesuffix("-SIG")
            return text, f"not {name} text. Mend that line, or name the file's encoding with --encoding NAME."
        return text, None

    def lines(self) -> Iterator[Line]:
        """Each line without its end. One that passes the limit is cut there."""
        pieces = self._pieces(MAX_RECORD_BYTES + 1)
        for number, piece in enumerate(pieces, 1):
            line = piece.removesuffix("\n")
            if len(line) > MAX_RECORD_BYTES // 4 and _size(line) > MAX_RECORD_BYTES:
                yield number, line, too_long("line")
                while not piece.endswith("\n"):
                    piece = next(pieces, "\n")
            else:
                yield number, *self._settle(line)

    def read(self) -> str:
        """The whole text, for a file that cannot be parsed a line at a time."""
        with self._bytes() as stream:  # it is measured before any of it is kept
            if any(size > MAX_DOCUMENT_BYTES for size in accumulate(map(len, iter(partial(stream.read, 2**18), b"")))):
                raise too_large(self.path)
        text, fault = self._settle("".join(self._pieces(2**20, by_line=False)))
        if fault and (damage := re.search("[\ud800-\udfff]", text)):
            number = text.count("\n", 0, damage.start()) + 1
            raise DataError(f"{self.path}, line {number}: {fault}")
        return text
