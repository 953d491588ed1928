"""Find data files, and read them as lines of text, rows of CSV or JSON values."""

import glob
import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from ...errors import DataError
from ..options import MAX_RECORD_BYTES, BadRecord, ReadOptions, Skipped
from .columns import CONVERSATION, given_columns, is_among
from .decoding import TextFile
from .json_text import JSON_START, BrokenJson, are_json_lines, parse_json
from .separated import broken_row, split_rows

logger = logging.getLogger(__name__)

_HEAD_LINES = 50
_NAMES_SHOWN = 10
_JSON_LINES_SUFFIXES = {".jsonl", ".ndjson"}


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
        self._is_alone = skipped is None  # no caller collects its notes
        self._last_rejected_line = 0

    def skip(self, reason: str, place: str, count: int = 1) -> None:
        """Count something that is left out by design. `reason` is a plural noun phrase, such as "tool calls"."""
        self.skipped.add(reason, f"{self.path}, {place}", count)

    def note(self, message: str) -> None:
        """Tell the user of a guess, whenever this file's records are loaded."""
        self.skipped.notes.append(f"{self.path} {message}")
        if self._is_alone:
            logger.warning("%s", self.skipped.notes[-1])

    def reject(self, place: str, problem: str) -> None:
        """Stop at a broken record, or under `skip_bad` count it and return."""
        if not self.options.skip_bad:
            raise BadRecord(f"{self.path}, {place}: {problem}")
        self.skip("broken records", f"{place}: {problem}")

    def reject_line(self, number: int, problem: str, place: str | None = None) -> None:
        """Like `reject`, for a fault that every pass over the file meets: it is counted once."""
        if number > self._last_rejected_line:
            self.reject(place or f"line {number}", problem)
            self._last_rejected_line = number

    def folders_above(self) -> list[Path]:
        """The folders that hold the file, nearest first. An archive counts as a folder in the place where it lies."""
        path = self.path.parent.resolve() / self.path.name
        if self._unpacked is None:
            return list(path.parents)
        archive, root = self._unpacked
        beside = archive.parent.resolve()
        return [*(folder for folder in path.parents if folder.is_relative_to(root)), beside, *beside.parents]

    @cached_property
    def text(self) -> TextFile:
        return TextFile(self.path, self.options.encoding, self.note)

    @property
    def is_binary(self) -> bool:
        """Whether the file is not text. Workbooks and Parquet files are binary too."""
        return self.text.is_binary

    def lines(self) -> Iterator[str]:
        """Each line without its end. Under `skip_bad` a broken line comes as an empty one, to keep the numbering."""
        for number, line, fault in self.text.lines():
            if fault:
                self.reject_line(number, fault)
            yield "" if fault else line

    def csv_rows(self) -> Iterator[tuple[str, list[str]]]:
        """Yield (place, cells) for the header, then for each row, which must have as many cells."""
        width = 0
        for number, cells, fault in split_rows(self.text.lines()):
            width = width or len(cells)
            if fault or (cells and len(cells) != width):
                self.reject_line(number, fault or broken_row(f"expected {width} cells, found {len(cells)}"))
            elif cells:
                yield f"line {number}", cells

    @cached_property
    def head(self) -> list[str]:
        """The first lines, for telling formats apart. A binary file has one, a NUL, which no format takes."""
        if self.is_binary:
            return ["\0"]
        head = []
        for _, line, _ in islice(self.text.lines(quiet=True), _HEAD_LINES):
            head.append(line)
            if len(line) > MAX_RECORD_BYTES:  # its end may be gigabytes away
                break
        return head

    @property
    def is_named_json_lines(self) -> bool:
        return any(suffix.lower() in _JSON_LINES_SUFFIXES for suffix in self.path.suffixes)

    @cached_property
    def is_json_lines(self) -> bool:
        filled = [line for line in self.head if line.strip()]
        # Only its name tells a file of one long or broken line from a document.
        return are_json_lines(filled) or (
            self.is_named_json_lines and len(filled) == 1 and filled[0].startswith("{") and len(self.head) < _HEAD_LINES
        )

    @cached_property
    def is_json(self) -> bool:
        return self.is_json_lines or bool(JSON_START.match("".join(line[:1000] for line in self.head)))

    @cached_property
    def _document(self) -> Any:
        try:
            return parse_json(self.text.read())
        except BrokenJson as error:
            raise DataError(f"{self.path}, {error.place(1)}: {error}") from None

    def values(self) -> Iterator[tuple[str, Any]]:
        """Yield (place, value) for each line of JSON Lines, each item of a JSON list, or a lone JSON value."""
        if self.is_json_lines:
            for number, line, fault in self.text.lines():
                if fault:
                    self.reject_line(number, fault)
                elif line and not line.isspace():
                    try:
                        value = parse_json(line)
                    except BrokenJson as error:
                        self.reject_line(number, str(error), error.place(number))
                    else:
                        yield f"line {number}", value
        elif isinstance(self._document, list) and not self.is_one_dialogue(self._document):
            for number, value in enumerate(self._document, 1):
                yield f"item {number}", value
        else:
            yield "line 1", self._document

    @cached_property
    def first_values(self) -> list[Any]:
        """The first JSON values, for telling formats apart. Empty for other text. Broken lines wait for `values`."""
        if not self.is_json_lines:
            return [value for _, value in islice(self.values(), _HEAD_LINES)] if self.is_json else []
        values = []
        for line in self.head:
            with suppress(BrokenJson):
                values.append(parse_json(line))
        return values

    def first_entries(self) -> Iterator[tuple[str, Any]]:
        """The keys and values of the first JSON objects, for telling apart formats that are keyed by id or split."""
        return (entry for value in self.first_values if isinstance(value, dict) for entry in value.items())

    def has_objects_with(self, *keys: str) -> bool:
        return any(isinstance(value, dict) and all(key in value for key in keys) for value in self.first_values)

    def has_message_lists(self) -> bool:
        return any(map(self.is_one_dialogue, self.first_values))

    def is_one_dialogue(self, value: Any, role_keys: tuple[str, ...] = ("role",)) -> bool:
        """Whether a list is the messages of one dialogue, and not a table of turns from several."""
        if not (isinstance(value, list) and value and isinstance(value[0], dict) and value[0].keys() & set(role_keys)):
            return False
        rows, named = [row for row in value if isinstance(row, dict)], given_columns(self.options.columns)
        if named.keys() & {"conversation", "order"}:
            return False
        for key in rows[0]:
            distinct = len({str(row.get(key)) for row in rows})
            # `id` numbers conversations only if it repeats.
            if distinct > 1 and (is_among(key, CONVERSATION) or (is_among(key, ["id"]) and distinct < len(rows))):
                return False
        return True
