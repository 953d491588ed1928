"""Plain text, for training a language model."""

import logging
import re
from itertools import groupby
from typing import Any

from ..errors import DataError
from .format_table import detect_format, read_file
from .io.archives import ReadFile, Walk
from .io.files import DataFile, short_list
from .loading import read_source
from .options import ReadOptions
from .records import Record, to_record
from .sources import Findings, Source, locate
from .splits import split_of_path

logger = logging.getLogger(__name__)

_JSON_OPENING = re.compile(r'[\s\[]*\{\s*"|\s*\[[\s\[]*"')
_NUMBER_LIST = re.compile(r"\s*\[[\s\d,.eE+\-\]]*")


def read_text(source: Source) -> list[str]:
    """The paragraphs of a file, folder, archive or glob, compressed or not.

    Blank lines separate paragraphs, which keep their line breaks. In a file without blank lines each line is one.
    JSON and binary files are named in a warning and passed over.

    Raises:
        DataError: A path is missing, a file is damaged or not UTF-8, or there is no text to return.
    """
    return [record["messages"][0]["content"] for record in _read(source, _paragraphs, "plain text")]


def read_texts_or_dialogues(source: Source, format: str | None = None, **options: Any) -> list[Record]:
    """Read each file as dialogues if its format is known, and else as plain text, one message to a paragraph.

    Paragraphs take their split from the file's path, as dialogues do. With `format`, every file is read in that format.
    """
    if format is not None:
        return read_source(source, format, **options)
    as_text = []

    def read(file: DataFile) -> list[Record] | None:
        if found := None if _only_looks_like_json(file) else detect_format(file):
            return list(read_file(file, found))
        if paragraphs := _paragraphs(file):
            as_text.append(file.path.name)
        return paragraphs

    records = _read(source, read, "plain text or dialogues", ReadOptions(**options))
    if as_text:  # a licence or a README beside a corpus is text too
        logger.info("%s: read %s as plain text.", source, short_list(as_text))
    return records


def _read(source: Source, read: ReadFile, wanted: str, options: ReadOptions | None = None) -> list[Record]:
    walk, findings = Walk(read, options), Findings()
    if not (records := list(walk.records(locate(source)))):
        raise DataError(f"{source} holds no {wanted}. Give UTF-8 text with blank lines between its paragraphs.")
    findings.take(walk)
    findings.warn(source, wanted)
    return records


def _only_looks_like_json(file: DataFile) -> bool:
    """Prose may open with a bracket, as in `[Chapter 1]`. JSON that is merely broken stays an error."""
    if not file.is_json or _JSON_OPENING.match("".join(file.head)):
        return False
    try:
        _ = file.first_values
    except DataError:
        return True
    return False


def _paragraphs(file: DataFile) -> list[Record] | None:
    head = "".join(file.head)
    if file.is_binary or _NUMBER_LIST.fullmatch(head) or (file.is_json and not _only_looks_like_json(file)):
        return None
    blocks = [list(lines) for filled, lines in groupby(map(str.strip, file.lines()), key=bool) if filled]
    paragraphs = blocks[0] if len(blocks) == 1 else ["\n".join(lines) for lines in blocks]
    split = split_of_path(file.path)
    return [{**to_record(paragraph), "split": split} for paragraph in paragraphs] or None
