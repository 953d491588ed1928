"""From a file's bytes to its text, whatever its compression, encoding and line ends."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any

from ...errors import DataError
from ..options import MAX_DOCUMENT_BYTES, MAX_RECORD_BYTES, MAX_UNPACKED_BYTES

_OPENERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open, b"BZh": bz2.open}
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


def size_in_words(size: int) -> str:
    return f"{size / 2**30:g} GiB" if size >= 2**30 else f"{size / 2**20:g} MiB"


def too_long(what: str) -> str:
    return f"the {what} is longer than the limit of {size_in_words(MAX_RECORD_BYTES)}. Shorten or remove it."


def too_large(path: Path) -> DataError:
    return DataError(
        f"{path} holds more than {size_in_words(MAX_DOCUMENT_BYTES)}, the limit for a file that is parsed whole. "
        "Divide it, or save it as JSON Lines or CSV."
    )


def unpacks_too_far(path: Path) -> DataError:
    return DataError(f"{path} unpacks to more than the limit of {size_in_words(MAX_UNPACKED_BYTES)}. Divide it.")


class _Limited(io.RawIOBase):
    """A decompressed stream that is refused once it passes the limit."""

    def __init__(self, stream: Any, path: Path) -> None:
        self._stream, self._path, self._size = stream, path, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._stream.readinto(buffer)
        self._size += count
        if self._size > MAX_UNPACKED_BYTES:
            raise unpacks_too_far(self._path)
        return count


class TextFile:
    """A file's text. A byte-order mark names its encoding; else `encoding` does; else it is UTF-8 or a code page."""

    def __init__(self, path: Path, encoding: str | None, note: Callable[[str], None]) -> None:
        self.path, self._note, self._noted = path, note, False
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
    def _bytes(self) -> Iterator[IO[bytes]]:
        try:
            with self.path.open("rb") as raw:
                magic = raw.peek(5)
                if opener := next((opener for start, opener in _OPENERS.items() if magic.startswith(start)), None):
                    with opener(raw) as unpacked:
                        yield io.BufferedReader(_Limited(unpacked, self.path), _SAMPLE_SIZE)
                else:
                    yield raw
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise DataError(f"{self.path} cannot be read: {error}. If it is damaged, fetch it again.") from None

    @contextmanager
    def _text(self) -> Iterator[IO[str]]:
        if self.is_binary:
            raise DataError(f"{self.path} is not a text file. If it is, name its encoding with --encoding NAME.")
        errors = "surrogateescape" if self._may_guess else _MARK_DAMAGE
        try:
            with self._bytes() as stream, io.TextIOWrapper(stream, self._encoding, errors) as text:
                yield text
        except UnicodeError as error:
            raise DataError(f"{self.path} is not {self._encoding} text ({error}). Try another --encoding.") from None

    @cached_property
    def _code_page(self) -> str | None:
        """The likeliest code page of a file that is not UTF-8, judged by its first lines that are not ASCII."""
        sample, size = [], 0
        with self._text() as text:
            for line in iter(partial(text.readline, _SAMPLE_SIZE), ""):
                if not line.isascii():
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
        return "cp1252" if any("cp1252" in match.could_be_from_charset for match in tied) else best.encoding

    def _settle(self, text: str) -> tuple[str, str | None]:
        """Text that is not ASCII in its true encoding, and what is wrong with it."""
        code_page = self._code_page if self._may_guess else None
        if code_page:
            text = text.encode(errors="surrogateescape").decode(code_page, _MARK_DAMAGE)
        try:
            text.encode()
        except UnicodeEncodeError:
            name = (code_page or self._encoding).upper().removesuffix("-SIG")
            return text, f"not {name} text. Mend that line, or name the file's encoding with --encoding NAME."
        return text, None

    def _note_guess(self) -> None:
        if self._may_guess and not self._noted and self._code_page:
            self._note(
                f"is not UTF-8, and was read as {self._code_page}. If its letters look wrong, give --encoding NAME."
            )
        self._noted = True

    def lines(self, quiet: bool = False) -> Iterator[Line]:
        """Each line without its end. One that passes the limit is cut there. `quiet` keeps a guess out of the log."""
        limit = MAX_RECORD_BYTES
        with self._text() as text:
            read = partial(text.readline, limit + 1)
            for number, whole in enumerate(iter(read, ""), 1):
                line, fault = whole.removesuffix("\n"), None
                if len(line) > limit:
                    yield number, line, too_long("line")
                    while whole and not whole.endswith("\n"):
                        whole = read()
                    continue
                if not line.isascii():
                    line, fault = self._settle(line)
                    if not (quiet or self._noted):
                        self._note_guess()
                    if not fault and len(line) > limit // 4 and len(line.encode()) > limit:
                        fault = too_long("line")
                yield number, line, fault

    def read(self) -> str:
        """The whole text, for a file that cannot be parsed a line at a time."""
        if self.path.stat().st_size > MAX_DOCUMENT_BYTES:
            raise too_large(self.path)
        pieces, size = [], 0
        with self._text() as stream:
            for piece in iter(partial(stream.read, 2**20), ""):
                size += len(piece) if piece.isascii() else len(piece.encode(errors="replace"))
                if size > MAX_DOCUMENT_BYTES:
                    raise too_large(self.path)
                pieces.append(piece)
        text = "".join(pieces)
        if not text.isascii():
            text, fault = self._settle(text)
            if fault and (damage := re.search("[\ud800-\udfff]", text)):
                number = text.count("\n", 0, damage.start()) + 1
                raise DataError(f"{self.path}, line {number}: {fault}")
            self._note_guess()
        return text
