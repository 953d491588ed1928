"""From a file's bytes to its text, within the limits on size."""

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
from functools import partial
from itertools import accumulate, filterfalse, islice
from pathlib import Path
from typing import IO, cast

from ...errors import DataError
from ..options import MAX_DOCUMENT_BYTES, MAX_RECORD_BYTES, MAX_UNPACKED_BYTES

_OPENERS: dict[bytes, Callable[..., io.BufferedIOBase]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ": lzma.open,
    b"BZh": bz2.open,
}
_BINARY_STARTS = (b"PK\x03\x04", b"PAR1\x15", b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"\xd0\xcf\x11\xe0")
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")
_UNDECODED = re.compile("[\ud800-\udfff]")  # what "surrogateescape" leaves of a byte that the encoding lacks
_BLOCK, _BLOCKS_SEARCHED = 2**14, 2**14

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


class TextFile:
    """A file's text. A byte-order mark names its encoding; else `encoding` does; else it is Unicode or cp1252."""

    def __init__(self, path: Path, encoding: str | None, note: Callable[[str], None]) -> None:
        self.path = path
        with self._bytes() as stream:
            self.start = stream.read(4096)
        found = json.detect_encoding(self.start)
        if self.start.startswith(_MARKS):
            encoding = found
        is_wide = 10 * self.start.count(0) > len(self.start)  # UTF-16 or UTF-32 without a mark
        self._encoding = encoding or (found if is_wide else "utf-8")
        try:
            "a".encode(self._encoding)
            sample = self.start.decode(self._encoding, "replace")
        except (LookupError, ValueError):
            raise DataError(f"The encoding {encoding!r} is unknown. Name one such as utf-8 or cp1252.") from None
        # A stray NUL does not make a text binary; a tenth of random bytes are control characters.
        self.is_binary = self.start.startswith(_BINARY_STARTS) or len(_CONTROL.findall(sample)) > 1 + len(sample) // 40
        if not (encoding or is_wide or self.is_binary) and self._is_cp1252():
            self._encoding = "cp1252"
            note("is not UTF-8, and was read as cp1252. If its letters look wrong, give --encoding NAME.")

    def _is_cp1252(self) -> bool:
        """Judged by the first block that is not ASCII. Other code pages are too often guessed wrongly to be tried."""
        blocks = islice(self._pieces(lambda text: text.read(_BLOCK)), _BLOCKS_SEARCHED)
        block = next(filterfalse(str.isascii, blocks), "")
        if 2 * len(_UNDECODED.findall(block)) <= len(re.findall("[^\x00-\x7f]", block)):
            return False  # UTF-8, with at most some damage
        from charset_normalizer import from_bytes  # slow to import

        sample = "\n".join(filterfalse(str.isascii, block.split("\n")))
        return bool(from_bytes(sample.encode(errors="surrogateescape"), cp_isolation=["cp1252"]))

    @contextmanager
    def _bytes(self) -> Iterator[IO[bytes]]:
        try:
            with self.path.open("rb") as raw:
                opener = next((opener for start, opener in _OPENERS.items() if raw.peek(5).startswith(start)), None)
                self._most_bytes = MAX_UNPACKED_BYTES if opener else math.inf
                yield cast(IO[bytes], opener(raw)) if opener else raw
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise DataError(f"{self.path} cannot be read: {error}. If it is damaged, fetch it again.") from None

    def _pieces(self, take: Callable[[IO[str]], str]) -> Iterator[str]:
        """The text, in the pieces that `take` reads from it."""
        if self.is_binary:
            raise DataError(f"{self.path} is not a text file. If it is, name its encoding with --encoding NAME.")
        try:
            with self._bytes() as stream, io.TextIOWrapper(stream, self._encoding, "surrogateescape") as text:
                while piece := take(text):
                    if stream.tell() > self._most_bytes:
                        raise unpacks_too_far(self.path)
                    yield piece
        except UnicodeError as error:  # UTF-16 and UTF-32 cannot go on after damage
            raise DataError(f"{self.path} is {self._wrong_encoding()} ({error})") from None

    def _wrong_encoding(self) -> str:
        name = self._encoding.upper().removesuffix("-SIG")
        return f"not {name} text. Mend it, or name the file's encoding with --encoding NAME."

    def lines(self) -> Iterator[Line]:
        """Each line without its end. One that passes the limit is cut there."""
        pieces = self._pieces(lambda text: text.readline(MAX_RECORD_BYTES + 1))
        for number, piece in enumerate(pieces, 1):
            line = piece.removesuffix("\n")
            if len(line) > MAX_RECORD_BYTES // 4 and len(line.encode(errors="replace")) > MAX_RECORD_BYTES:
                yield number, line, too_long("line")
                while not piece.endswith("\n"):
                    piece = next(pieces, "\n")
            else:
                yield number, line, self._wrong_encoding() if not line.isascii() and _UNDECODED.search(line) else None

    def read(self) -> str:
        """The whole text, for a file that cannot be parsed a line at a time."""
        with self._bytes() as stream:  # it is measured before any of it is kept
            if any(size > MAX_DOCUMENT_BYTES for size in accumulate(map(len, iter(partial(stream.read, 2**18), b"")))):
                raise too_large(self.path)
        whole = "".join(self._pieces(lambda text: text.read()))
        if not whole.isascii() and (damage := _UNDECODED.search(whole)):
            number = whole.count("\n", 0, damage.start()) + 1
            raise DataError(f"{self.path}, line {number}: {self._wrong_encoding()}")
        return whole
