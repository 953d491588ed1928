"""Find data files, and read them as text, CSV or JSON whatever their compression."""

import bz2
import csv
import glob
import gzip
import json
import lzma
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from .options import BadRecord, ReadOptions, Skipped
from .records import DataError

_OPENERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open, b"BZh": bz2.open}
_HEAD_LINES = 50
_NAMES_SHOWN = 10
_JSON_START = re.compile(r'\s*(\{|\[\s*[\[\]{"])')  # text may open with a bracket too


def find_files(source: str) -> list[Path]:
    """The files that a path or a glob names, in a fixed order. Hidden files inside folders are passed over."""
    path = Path(source).expanduser()
    matches = [path] if path.exists() else [Path(match) for match in sorted(glob.glob(str(path), recursive=True))]
    if not source or not matches:
        raise DataError(f"{source}: no such file or folder. Give a data file, a folder or a glob.")
    files = []
    for match in matches:
        inside = (file for file in sorted(match.rglob("*")) if file.is_file())
        visible = [file for file in inside if not any(part[0] == "." for part in file.relative_to(match).parts)]
        files += visible if match.is_dir() else [match]
    return list(dict.fromkeys(files))


def short_list(names: Iterable[str]) -> str:
    """The first distinct names and a count of the rest, for a message."""
    distinct = list(dict.fromkeys(names))
    rest = len(distinct) - _NAMES_SHOWN
    return ", ".join(distinct[:_NAMES_SHOWN]) + (f" and {rest} more" if rest > 0 else "")


class DataFile:
    """One file, seen as lines of text, as rows of CSV or as a sequence of JSON values.

    For a member of an archive, `unpacked` is the archive and the folder that it was unpacked into.
    """

    def __init__(
        self,
        path: Path,
        unpacked: tuple[Path, Path] | None = None,
        options: ReadOptions | None = None,
        skipped: Skipped | None = None,
    ) -> None:
        if not path.is_file():
            raise DataError(f"{path} is not a regular file. Save the data to a file first.")
        self.path = path
        self._unpacked = unpacked
        self.options, self.skipped = options or ReadOptions(), skipped or Skipped()

    def skip(self, reason: str, place: str, count: int = 1) -> None:
        """Count something that is left out by design. `reason` is a plural noun phrase, such as "tool calls"."""
        self.skipped.add(reason, f"{self.path}, {place}", count)

    def reject(self, place: str, problem: str) -> None:
        """Stop at a broken record, or under `skip_bad` count it and return."""
        if not self.options.skip_bad:
            raise BadRecord(f"{self.path}, {place}: {problem}")
        self.skip("broken records", f"{place}: {problem}")

    def folders_above(self) -> list[Path]:
        """The folders that hold the file, nearest first. An archive counts as a folder in the place where it lies."""
        path = self.path.parent.resolve() / self.path.name
        if self._unpacked is None:
            return list(path.parents)
        archive, root = self._unpacked
        beside = archive.parent.resolve()
        return [*(folder for folder in path.parents if folder.is_relative_to(root)), beside, *beside.parents]

    def _open(self, mode: str, **options: Any) -> Any:
        with self.path.open("rb") as raw:
            magic = raw.read(5)
        opener = next((opener for start, opener in _OPENERS.items() if magic.startswith(start)), open)
        return opener(self.path, mode, **options)

    def _raw_lines(self) -> Iterator[str]:
        try:
            with self._open("rt", encoding="utf-8-sig", errors="surrogateescape") as text:
                yield from text
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise DataError(f"{self.path} cannot be read: {error}. If it is damaged, fetch it again.") from None

    def lines(self) -> Iterator[str]:
        for number, line in enumerate(self._raw_lines(), 1):
            try:
                line.encode()
            except UnicodeEncodeError:
                raise DataError(f"{self.path}, line {number}: not UTF-8 text. Save the file as UTF-8.") from None
            yield line.removesuffix("\n")

    def csv_rows(self) -> Iterator[tuple[str, list[str]]]:
        """Yield (place, cells) for the header, then for each row, which must have as many cells."""
        rows = csv.reader((f"{line}\n" for line in self.lines()), strict=True)
        start, width = 1, 0
        try:
            for row in rows:
                if row:
                    width = width or len(row)
                    if len(row) != width:
                        raise csv.Error(f"expected {width} cells, found {len(row)}")
                    yield f"line {start}", row
                start = rows.line_num + 1
        except csv.Error as error:
            raise DataError(f"{self.path}, line {start}: broken CSV ({error}). Mend or remove that row.") from None

    @cached_property
    def head(self) -> list[str]:
        """The first lines, for telling formats apart."""
        return [line.removesuffix("\n") for line in islice(self._raw_lines(), _HEAD_LINES)]

    @cached_property
    def is_json_lines(self) -> bool:
        filled = [line for line in self.head if line.strip()]
        # Any whole line will do, so that a broken first line is reported as such.
        whole = [line for line in filled if line[0] in "{[" and _is_json(line)] if len(filled) > 1 else []
        return bool(whole) and filled[0].strip() not in ("[", "{") and not filled[0].rstrip().endswith("},")

    @cached_property
    def is_json(self) -> bool:
        return self.is_json_lines or bool(_JSON_START.match("".join(self.head[:5])))

    @cached_property
    def _document(self) -> Any:
        return self._parse("\n".join(self.lines()), first_line=1)

    def _parse(self, text: str, first_line: int) -> Any:
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            place = f"{self.path}, line {first_line + error.lineno - 1}, column {error.colno}"
            raise DataError(f"{place}: broken JSON ({error.msg}). Mend or remove that line.") from None
        except (RecursionError, ValueError):
            raise DataError(
                f"{self.path}, line {first_line}: the JSON is too deep or holds too long a number."
            ) from None

    def values(self) -> Iterator[tuple[str, Any]]:
        """Yield (place, value) for each line of JSON Lines, each item of a JSON list, or a lone JSON value."""
        if self.is_json_lines:
            for number, line in enumerate(self.lines(), 1):
                if line.strip():
                    yield f"line {number}", self._parse(line, number)
        elif isinstance(self._document, list) and not _is_messages(self._document):
            for number, value in enumerate(self._document, 1):
                yield f"item {number}", value
        else:
            yield "line 1", self._document

    @cached_property
    def first_values(self) -> list[Any]:
        """The first JSON values, for telling formats apart. Empty for other text."""
        return [value for _, value in islice(self.values(), _HEAD_LINES)] if self.is_json else []

    def first_entries(self) -> Iterator[tuple[str, Any]]:
        """The keys and values of the first JSON objects, for telling apart formats that are keyed by id or split."""
        return (entry for value in self.first_values if isinstance(value, dict) for entry in value.items())

    def has_objects_with(self, *keys: str) -> bool:
        return any(isinstance(value, dict) and all(key in value for key in keys) for value in self.first_values)

    def has_message_lists(self) -> bool:
        return any(_is_messages(value) for value in self.first_values)


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (RecursionError, ValueError):
        return False
    return True


def _is_messages(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict) and "role" in value[0]
