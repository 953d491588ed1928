"""Read one source as a stream of records, and say what was found and what was left out."""

import logging
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import DataError
from .format_table import FORMATS, READ_WITH_NEIGHBOURS, detect_format, read_file
from .formats.unknown import explain_unknown
from .io.archives import Walk
from .io.downloads import CORPORA, fetch
from .io.files import DataFile, short_list
from .options import ReadOptions
from .published import unsupported
from .published.dstc2 import each_call_once
from .published.side_files import is_side_file
from .records import EXAMPLE, Record

logger = logging.getLogger(__name__)

_NOTES_SHOWN = 10

Source = str | os.PathLike[str]


@dataclass
class Findings:
    """What reading a source found, complete once its last record has been read."""

    formats: dict[str, int] = field(default_factory=Counter)  # the number of files in each
    passed_over: list[str] = field(default_factory=list)
    skipped: list[dict[str, Any]] = field(default_factory=list)  # each with "what", "count" and "first"
    notes: list[str] = field(default_factory=list)

    def take(self, walk: Walk) -> None:
        self.passed_over = list(dict.fromkeys(walk.passed_over))
        self.notes = list(dict.fromkeys(walk.skipped.notes))
        counts, first = walk.skipped.counts, walk.skipped.first
        self.skipped = [{"what": what, "count": count, "first": first[what]} for what, count in counts.items()]

    def warn(self, source: Source, wanted: str = "dialogues") -> None:
        if self.passed_over:
            logger.warning("%s: found no %s in %s.", source, wanted, short_list(self.passed_over))
        if len(self.formats) > 1:
            logger.warning("%s: read files in several formats: %s.", source, ", ".join(self.formats))
        for note in self.notes[:_NOTES_SHOWN]:
            logger.warning("%s", note)
        if len(self.notes) > _NOTES_SHOWN:
            logger.warning("`todkit inspect` shows %d more such notes.", len(self.notes) - _NOTES_SHOWN)
        for each in self.skipped:
            logger.warning("%s: left out %d %s. The first: %s", source, each["count"], each["what"], each["first"])


def locate(source: Source) -> str:
    """The path of a source. A corpus's name is downloaded, unless a file or folder has that name."""
    if not isinstance(source, str | os.PathLike):
        raise DataError(f"Expected the path of a file or folder, not a {type(source).__name__}.")
    is_name = isinstance(source, str) and source.lower() in CORPORA and not Path(source).exists()
    return os.fspath(fetch(str(source).lower()) if is_name else source)


def _must_be_records(file: DataFile) -> bool:
    """A file that calls itself JSON Lines is refused with its fault, not passed over, unless it holds flat rows."""
    is_table = any(
        isinstance(row, dict) and len(row) > 1 and not any(isinstance(cell, list | dict) for cell in row.values())
        for row in file.first_values[:1]
    )
    return ".jsonl" in file.path.suffixes and not is_table


def stream(path: str, options: ReadOptions, findings: Findings) -> Iterator[Record]:
    """Every dialogue in a file, folder, archive or glob. It is an error to have none."""
    if options.format is not None and options.format not in FORMATS:
        raise DataError(f"The format {options.format!r} is unknown. Choose one of {', '.join(FORMATS)}.")
    origin, count = ("", ""), 0  # the format and name of the file in hand, and the dialogues so far
    hints: list[str] = []

    def read(file: DataFile) -> Iterator[Record] | None:
        nonlocal origin
        if is_side_file(file.path) and file.path != Path(path).expanduser():
            return None
        if options.format is None:
            unsupported.refuse(file)
        try:
            found = options.format or detect_format(file) or ("jsonl" if _must_be_records(file) else None)
        except DataError as error:  # a document that cannot be parsed
            if not options.skip_bad:
                raise
            file.skipped.add("broken files", str(error))
            return None
        if not found or not any(line.strip() for line in file.head):
            explain(file)
            return None
        findings.formats[found] += 1
        origin = (found, file.path.name)
        return records_of(file, found)

    def records_of(file: DataFile, format: str) -> Iterator[Record]:
        before = count
        yield from read_file(file, format)
        if count == before and format not in READ_WITH_NEIGHBOURS:  # a neighbour is read with another file
            explain(file)
            walk.passed_over.append(file.path.name)

    def explain(file: DataFile) -> None:
        if not count and not hints and (hint := explain_unknown(file)):
            hints.append(hint)

    walk = Walk(read, options)
    held: list[tuple[Record, tuple[str, str]]] = []  # DSTC2 comes in several layouts, of which one is read
    for record in walk.records(path):
        count += 1
        if held or origin[0] == "dstc2" or (origin[0] == "woz" and "dstc2" in origin[1].lower()):
            held.append((record, origin))
        else:
            yield record
    yield from each_call_once(path, [record for record, _ in held], [origin for _, origin in held])
    findings.take(walk)
    if not count:
        if findings.skipped:
            findings.warn(path)
        raise DataError(
            hints[0]
            if hints
            else f"{path} holds no dialogues in a known format ({', '.join(FORMATS)}). "
            f"Name the format, or write one JSON record a line: {EXAMPLE}"
        )
