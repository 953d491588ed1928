"""Find data files, and read them as lines of text or as JSON values."""

import copy
import glob
import hashlib
import logging
import os
import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from itertools import groupby, islice, product
from pathlib import Path

from ...dialogue import Dialogue, Json, visible_text
from ...errors import DataError, printable
from ..findings import Findings
from ..labels import normalize_label
from ..options import BadRecord, ReadOptions
from .columns import CONVERSATION, given_columns, is_among
from .decoding import TextFile, too_long
from .json_text import JSON_START, BrokenJson, parse_json
from .nodes import has_path

logger = logging.getLogger(__name__)

# Each dialogue's place in a file, and a function that converts it, so that a failure has a place.
Drafts = Iterator[tuple[str, Callable[[], Dialogue]]]

_HEAD_LINES, _OPENING_LINES = 50, 2000
_JSON_LINES = (".jsonl", ".ndjson")
# What editors, Office, browsers and merges leave beside a file.
_BACKUP = re.compile(
    r".*~|~\$.*|#.*#|.*\.(bak|bkp|orig)\.\w+"
    r"|.*(\.|\.\w{2,7}[-_])(bak|bkp|backup|old|orig|save|swp|tmp|temp|xlk|part|crdownload)([-_.]?\d[\d_.-]*)?",
    re.IGNORECASE,
)
_COPY = re.compile(r"^(copy|backup) of |( -)? copy( \(?\d+\)?)?(?=\.\w+$)", re.IGNORECASE)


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


def is_backup(path: Path, among: Container[Path]) -> bool:
    """Whether a file is a backup, or a file manager's copy of one that it is `among`."""
    original = _COPY.sub("", path.name)
    return bool(_BACKUP.fullmatch(path.name)) or (original != path.name and path.parent / original in among)


def digest_of(path: Path) -> str:
    try:
        with DataFile(path).path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error}.") from None


class SourceFiles:
    """The files of one reading of a source or an archive, in order. It hashes by identity, for caches."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._paths = dict.fromkeys(paths)

    def __contains__(self, path: object) -> bool:
        return path in self._paths

    def __iter__(self) -> Iterator[Path]:
        return iter(self._paths)


class DataFile:
    """One file, `among` those of its source.

    For a member of an archive, `unpacked` is the archive and the folder that it was unpacked into.
    """

    def __init__(
        self,
        path: Path,
        unpacked: "tuple[DataFile, Path] | None" = None,
        options: ReadOptions | None = None,
        findings: Findings | None = None,
        among: SourceFiles | None = None,
    ) -> None:
        if not path.is_file():
            raise DataError(f"{path} is not a regular file. Save the data to a file first.")
        self.path, self._unpacked, self.among = path, unpacked, among or SourceFiles([path])
        self.archive = unpacked[0] if unpacked else None
        self.name = f"{path.name} (in {unpacked[0].path.name})" if unpacked else path.name
        self.options, self.findings = options or ReadOptions(), findings or Findings()
        self._is_alone = findings is None  # no caller collects its notes
        self._last_rejected_line = 0

    def quietly(self) -> "DataFile":
        """The same file for a look ahead, which passes broken records and counts nothing."""
        file = copy.copy(self)
        file.options, file.findings, file._is_alone = replace(self.options, skip_bad=True), Findings(), False
        return file

    def other(self, path: Path) -> "DataFile":
        """A neighbour, read with the same options and findings."""
        return DataFile(path, self._unpacked, self.options, self.findings, self.among)

    def as_known(self, text: str) -> str:
        """A message in which members of archives are named as such, and not by their temporary paths."""
        if self._unpacked is None:
            return text
        archive, folder = self._unpacked
        return archive.as_known(text.replace(f"{folder}{os.sep}", f"{archive.path}, member "))

    def skip(self, reason: str, place: str, count: int = 1) -> None:
        """Count something that is left out by design. `reason` is a plural noun phrase, such as "tool calls"."""
        self.findings.skip(reason, f"{self.path}, {place}", count)

    def note(self, message: str) -> None:
        """Tell the user of a guess, whenever this file's records are loaded."""
        self.findings.notes.append(printable(f"{self.path} {message}"))
        if self._is_alone:
            logger.warning("%s", self.findings.notes[-1])

    def list_synonyms(self, synonyms: Mapping[tuple[str, str], str]) -> None:
        """Keep the value of each kind of entity and spelling, also where no example has that spelling."""
        for (kind, spelling), value in synonyms.items():
            spellings = self.findings.synonyms.setdefault(normalize_label(kind), {})
            spellings[visible_text(spelling)] = visible_text(value)

    def list_rules(self, rule: str, kind: str, texts: Iterable[str | None]) -> None:
        """Keep a kind's entries, patterns or types. `rule` is `lookup`, `pattern`, `type` or `builtin`."""
        if listed := dict.fromkeys((text.strip() for text in texts if text and text.strip()), rule):
            self.findings.entity_rules.setdefault(normalize_label(kind), {}).update(listed)

    def list_entries(self, synonyms: Mapping[tuple[str, str], str]) -> None:
        """Keep a bot builder's lists, whose spellings are both synonyms and lookups."""
        self.list_synonyms(synonyms)
        for kind, spelling in synonyms:
            self.list_rules("lookup", kind, [spelling])

    def reject(self, place: str, problem: str, kind: type[BadRecord] = BadRecord) -> None:
        """Stop at a broken record, or under `skip_bad` count it and return."""
        if not self.options.skip_bad:
            raise kind(f"{self.path}, {place}: {problem}")
        self.skip("broken records", f"{place}: {problem}")

    @contextmanager
    def rejecting(self, place: str) -> Iterator[None]:
        """Pass a DataError in the block to `reject`."""
        try:
            yield
        except DataError as error:
            self.reject(place, str(error))

    def _reject_line(self, number: int, problem: str, place: str | None = None) -> None:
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
        beside = archive.path.parent.resolve()
        return [*(folder for folder in path.parents if folder.is_relative_to(root)), beside, *beside.parents]

    def has_suffix(self, *suffixes: str) -> bool:
        return any(suffix.lower() in suffixes for suffix in self.path.suffixes)

    @cached_property
    def columns(self) -> dict[str, str]:
        """The columns that the user names, by field."""
        return given_columns(self.options.columns)

    @cached_property
    def text(self) -> TextFile:
        return TextFile(self.path, self.options.encoding, self.note)

    def lines(self) -> Iterator[str]:
        """Each line without its end. Under `skip_bad` a broken line comes as an empty one, to keep the numbering."""
        for number, line, fault in self.text.lines():
            if fault:
                self._reject_line(number, fault)
            yield "" if fault else line

    def blocks(self) -> Iterator[dict[int, str]]:
        """Each run of lines between blank ones, by their numbers."""
        runs = groupby(enumerate(self.lines(), 1), key=lambda numbered: bool(numbered[1].strip()))
        return (dict(run) for is_filled, run in runs if is_filled)

    @cached_property
    def head(self) -> list[str]:
        """The first lines, for telling formats apart. A binary file has one, a NUL, which no format takes."""
        if self.text.is_binary:
            return ["\0"]
        return list(islice(self.opening_lines(), _HEAD_LINES))

    def opening_lines(self) -> Iterator[str]:
        """More than `head`, for where one long turn or cell may fill that."""
        for _, line, fault in islice(self.text.lines(), _OPENING_LINES):
            yield line
            if fault == too_long("line"):  # its end may be gigabytes away
                break

    @cached_property
    def filled_head(self) -> list[str]:
        return [line for line in self.head if line.strip()]

    @property
    def first_line(self) -> str:
        return self.filled_head[0] if self.filled_head else ""

    @cached_property
    def _line_values(self) -> list[Json]:
        """The values of those of the first lines that are JSON by themselves."""
        values, is_named = [], self.has_suffix(*_JSON_LINES)
        for line in self.filled_head:
            if JSON_START.match(line) or (is_named and not line.startswith('"')):  # such as null
                with suppress(BrokenJson):
                    values.append(parse_json(line))
        return values

    @cached_property
    def is_json_lines(self) -> bool:
        """Half of the first lines must be whole values. The file's name decides for one long or broken line."""
        lines = self.filled_head
        if len(lines) == 1:
            return self.has_suffix(*_JSON_LINES) and lines[0].startswith("{") and len(self.head) < _HEAD_LINES
        return 2 * len(self._line_values) >= len(lines) > 1

    @cached_property
    def is_json(self) -> bool:
        return self.is_json_lines or bool(JSON_START.match("".join(line[:1000] for line in self.head)))

    @cached_property
    def document(self) -> Json:
        try:
            return parse_json(self.text.read())
        except BrokenJson as error:
            raise DataError(f"{self.path}, {error.place}: {error}") from None

    def values(self) -> Iterator[tuple[str, Json]]:
        """Yield (place, value) for each line of JSON Lines, each item of a JSON list, or a lone JSON value."""
        if self.is_json_lines:
            for number, line in enumerate(self.lines(), 1):
                try:
                    if line and not line.isspace():
                        yield f"line {number}", parse_json(line, number)
                except BrokenJson as error:
                    self._reject_line(number, str(error), error.place)
        elif isinstance(self.document, list) and not self.is_one_dialogue(self.document):
            yield from ((f"item {number}", value) for number, value in enumerate(self.document, 1))
        else:
            yield "line 1", self.document

    @cached_property
    def first_values(self) -> list[Json]:
        """The first JSON values, for telling formats apart. Empty for other text. Broken lines wait for `values`."""
        if self.is_json_lines:
            return self._line_values
        return [value for _, value in islice(self.values(), _HEAD_LINES)] if self.is_json else []

    def has(self, *layouts: str) -> bool:
        """Whether one of the first JSON values fits any layout: a list of paths such as `id turns/[]/text`."""
        pairs = product(layouts, self.first_values)
        return any(all(has_path(value, path.split("/")) for path in layout.split()) for layout, value in pairs)

    def is_one_dialogue(self, value: Json, role_keys: tuple[str, ...] = ("role",)) -> bool:
        """Whether a list is the messages of one dialogue, and not a table of turns from several."""
        if not (isinstance(value, list) and value and isinstance(value[0], dict) and value[0].keys() & set(role_keys)):
            return False
        rows = [row for row in value if isinstance(row, dict)]
        if self.columns.keys() & {"conversation", "order"}:
            return False
        for key in rows[0]:
            distinct = len({str(row.get(key)) for row in rows})
            # `id` numbers conversations only if it repeats.
            if distinct > 1 and (is_among(key, CONVERSATION) or (is_among(key, ["id"]) and distinct < len(rows))):
                return False
        return True
