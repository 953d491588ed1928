"""From a file's bytes to its text, within the limits on size."""

import bz2
import gzip
import io
import lzma
import math
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import accumulate, islice
from pathlib import Path
from typing import IO, cast

from ...errors import DataError
from ..options import MAX_DOCUMENT_BYTES, MAX_RECORD_BYTES, MAX_UNPACKED_BYTES

_OPENERS: dict[bytes, Callable[..., io.BufferedIOBase]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ": lzma.open,
    b"BZh": bz2.open,
}
_MARKED = ("utf-8-sig", "utf-16", "utf-32")  # chardet's names for text with a byte-order mark
# What Windows, Excel and Excel for Mac save. Among rarer ones, a short file is too often given the wrong one.
_ENCODINGS = (
    *(*_MARKED, "utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be", "mac-roman"),
    *(f"cp{number}" for number in (874, 932, 949, *range(1250, 1259))),
    *("gb18030", "big5", "euc-jp", "koi8-r", "iso8859-2"),
)
_UNDECODED = re.compile("[\ud800-\udfff]")  # what "surrogateescape" leaves of a byte that the encoding lacks
_BLOCK, _BLOCKS_SEARCHED, _BLOCKS_SAMPLED, _CONTEXT_WORDS = 2**12, 2**16, 2**7, 6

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


def _sample(stream: IO[bytes]) -> bytes:
    """Return each word that is not ASCII once, among its neighbours. chardet scores only the first 16 KB it gets."""
    blocks = islice(iter(lambda: stream.read(_BLOCK) + stream.readline(_BLOCK), b""), _BLOCKS_SEARCHED)
    words = b"".join(islice((each for each in blocks if not each.isascii()), _BLOCKS_SAMPLED)).split()
    first = {word: place for place, word in reversed(list(enumerate(words))) if not word.isascii()}
    near = {place + step for place in first.values() for step in range(-_CONTEXT_WORDS, _CONTEXT_WORDS + 1)}
    return b" ".join(word for place, word in enumerate(words) if place in near)


def _is_damaged_utf8(sample: bytes) -> bool:
    """Whether a third of the bytes above ASCII are UTF-8. After one that is not, chardet names a code page for all."""
    runs = re.findall(rb"[\x80-\xff]+", sample)
    return 3 * sum(len(run) for run in runs if run.decode(errors="ignore").encode() == run) >= sum(map(len, runs))


class TextFile:
    """A file's text. A byte-order mark names its encoding; else `encoding` does; else chardet finds it."""

    def __init__(self, path: Path, encoding: str | None, note: Callable[[str], None]) -> None:
        import chardet  # an ONNX export answers text without it

        self.path = path
        with self._bytes() as stream:
            self.start = stream.read(_BLOCK)
            stream.seek(0)
            sample = self.start if b"\0" in self.start else _sample(stream)  # UTF-16 cannot be split into words
        found = chardet.detect(sample, compat_names=False, include_encodings=_ENCODINGS)["encoding"]
        self._encoding = (found if found in _MARKED else encoding or found) or "utf-8"
        if not (encoding or self._encoding.startswith("utf")):
            if _is_damaged_utf8(sample):
                self._encoding = "utf-8"  # so that the other lines are refused by their numbers
            else:
                note(f"is not UTF-8, and was read as {found}. If its letters look wrong, give --encoding NAME.")
        try:
            "a".encode(self._encoding)
            self.is_binary = not found and (not encoding or "\0" in sample.decode(encoding, "replace"))
        except (LookupError, ValueError):
            raise DataError(f"The encoding {encoding!r} is unknown. Name one such as utf-8 or cp1252.") from None

    @contextmanager
    def _bytes(self) -> Iterator[IO[bytes]]:
        try:
            with self.path.open("rb") as raw:
                opener = next((opener for start, opener in _OPENERS.items() if raw.peek(5).startswith(start)), None)
                self._most_bytes = MAX_UNPACKED_BYTES if opener else math.inf
                yield cast(IO[bytes], opener(raw)) if opener else raw
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise DataError(f"{self.path} cannot be read: {error}. If it is damaged, fetch it again.") from None

    def _pieces(self, take: Callable[[IO[str]], str], newline: str | None = None) -> Iterator[str]:
        """The text, in the pieces that `take` reads from it."""
        if self.is_binary:
            raise DataError(f"{self.path} is not a text file. If it is, name its encoding with --encoding NAME.")
        try:
            with self._bytes() as stream, io.TextIOWrapper(stream, self._encoding, "surrogateescape", newline) as text:
                while piece := take(text):
                    if stream.tell() > self._most_bytes:
                        raise unpacks_too_far(self.path)
                    yield piece
        except UnicodeError as error:  # UTF-16 and UTF-32 cannot go on after damage
            raise DataError(f"{self.path} is {self._wrong_encoding()} ({error})") from None

    def _wrong_encoding(self) -> str:
        name = self._encoding.upper().removesuffix("-SIG")
        return f"not {name} text. Mend it, or name the file's encoding with --encoding NAME."

    def lines(self, keep_return: bool = False) -> Iterator[Line]:
        """Each line without its end, or with the CR of a CRLF. One that passes the limit is cut there."""
        pieces = self._pieces(lambda text: text.readline(MAX_RECORD_BYTES + 1), "" if keep_return else None)
        for number, piece in enumerate(pieces, 1):
            # Joined files have a byte-order mark where each began.
            line = piece.removesuffix("\r").removesuffix("\n").removeprefix("\ufeff")
            if len(line) > MAX_RECORD_BYTES // 4 and len(line.encode(errors="replace")) > MAX_RECORD_BYTES:
                yield number, line, too_long("line")
                while not piece.endswith(("\n", "\r")):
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
