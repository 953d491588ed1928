"""Read one source as a stream of records."""

import os
from collections.abc import Iterator
from pathlib import Path

from ..dialogue import EXAMPLE, Record
from ..errors import DataError
from .contradictions import Contradictions
from .findings import Findings
from .format_table import FORMATS, READ_WITH_NEIGHBOURS, detect_format, read_file
from .formats.transcript import has_long_turns
from .formats.unknown import describe, explain_unknown
from .io.archives import walk
from .io.files import DataFile
from .options import ReadOptions
from .published.catalogue import CORPORA, fetch
from .published.dstc2 import Origin, each_call_once
from .published.other_files import is_side_file, refuse_unsupported
from .synonyms import attach_to_records

Source = str | os.PathLike[str]


def locate(source: Source) -> str:
    """The path of a source. A corpus's name is downloaded, unless a file or folder has that name."""
    is_name = isinstance(source, str) and source.lower() in CORPORA and not Path(source).exists()
    return os.fspath(fetch(CORPORA[str(source).lower()]) if is_name else source)


def _must_be_records(file: DataFile) -> bool:
    """A file that calls itself JSON Lines is refused with its fault, not passed over, unless it holds flat rows."""
    is_table = any(
        isinstance(row, dict)
        and (len(row) > 1 or "text" in row)
        and not any(isinstance(cell, list | dict) for cell in row.values())
        for row in file.first_values[:1]
    )
    return file.has_suffix(".jsonl") and not is_table


def stream(path: str, options: ReadOptions, findings: Findings) -> Iterator[Record]:
    """Every dialogue in a file, folder, archive or glob. It is an error to have none."""
    records = attach_to_records(_records(path, options, findings), findings.synonyms)
    return attach_to_records(records, findings.entity_rules, "entity_rules")


def _records(path: str, options: ReadOptions, findings: Findings) -> Iterator[Record]:
    if options.format is not None and options.format not in FORMATS:
        raise DataError(f"The format {options.format!r} is unknown. Choose one of {', '.join(FORMATS)}.")
    count, hint = 0, ""  # the dialogues so far, and why the first file gave none
    held: list[tuple[Record, Origin]] = []  # DSTC2 comes in two layouts, of which one is read
    origin = Origin("", "")  # of the file in hand
    contradictions, seen = Contradictions(), ""  # the latter is what the first file looked like
    error_class = DataError  # of the hint, or else of what was seen

    def read(file: DataFile) -> Iterator[Record]:
        nonlocal error_class, hint, origin, seen
        before, found = count, None
        if not is_side_file(file.path) or file.path == Path(path).expanduser():
            if (found := _format_of(file)) is not None:
                findings.formats[found] += 1
                origin = Origin(found, file.path.name)
                yield from read_file(file, found, contradictions)
            if not (count or hint):
                if error := explain_unknown(file):
                    hint, error_class = file.as_known(str(error)), type(error)
                elif not seen:
                    error = describe(file, found)
                    seen, error_class = file.as_known(str(error)), type(error)
        if count == before and found not in READ_WITH_NEIGHBOURS:  # a neighbour is read with another file
            findings.passed_over.append(file.name)

    for record in walk(path, read, options, findings):
        count += 1
        if held or origin.format == "dstc2" or origin.is_conversion:
            held.append((record, origin))
        else:
            yield record
    yield from each_call_once(path, held)
    if not count:
        if findings.counts:
            findings.warn(path)
        raise error_class(
            hint
            or f"{path} holds no dialogues{'' if findings.formats else ' in a known format'}. "
            f"{seen or 'It has no data files.'} "
            f"--format names one of: {', '.join(FORMATS)}. One JSON record a line is always read: {EXAMPLE}"
        )


def _format_of(file: DataFile) -> str | None:
    if file.options.format is None:
        refuse_unsupported(file)
    try:
        found = file.options.format or detect_format(file) or ("jsonl" if _must_be_records(file) else None)
        found = found or ("transcript" if has_long_turns(file) else None)
    except DataError as error:  # a document that cannot be parsed
        if not file.options.skip_bad:
            raise
        file.findings.skip("broken files", str(error))
        return None
    return found if file.filled_head else None
