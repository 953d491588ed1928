"""Plain text, for training a language model."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Unpack

from ..dialogue import Record
from ..errors import DataError
from .findings import Findings, short_list
from .format_table import detect_format, read_file
from .io.archives import walk
from .io.files import DataFile
from .loading import read_source
from .options import ReadKeywords, ReadOptions
from .published.other_files import is_side_file
from .records import to_record
from .sources import Source, locate
from .split_names import split_of_file

logger = logging.getLogger(__name__)

_NUMBER_LIST = re.compile(r"\s*\[[\s\d,.eE+\-\[\]]*")


def read_texts_or_dialogues(source: Source, format: str | None = None, **options: Unpack[ReadKeywords]) -> list[Record]:
    """Read each file as dialogues if its format is known, and else as plain text, one message to a paragraph.

    Blank lines separate paragraphs, which keep their line breaks. In a file without blank lines each line is one.
    Paragraphs take their split from the file's path, as dialogues do. With `format`, every file is read in that format.
    """
    if format is not None:
        return read_source(source, format, **options)
    findings, as_text = Findings(), list[str]()

    def read(file: DataFile) -> Iterable[Record]:
        if is_side_file(file.path) and file.path != Path(source).expanduser():
            findings.passed_over.append(file.name)
            return ()
        if found := detect_format(file):
            return read_file(file, found)
        paragraphs = _paragraphs(file)
        (as_text if paragraphs else findings.passed_over).append(file.name)
        split = split_of_file(file.path, file.among, lambda: map(to_record, paragraphs))
        return ({**to_record(paragraph), "split": split} for paragraph in paragraphs)

    if not (records := list(walk(locate(source), read, ReadOptions(**options), findings))):
        raise DataError(f"{source} holds no plain text or dialogues. Give text with blank lines between paragraphs.")
    findings.warn(source, "plain text or dialogues")
    if as_text:
        logger.info("%s: read %s as plain text.", source, short_list(as_text))
    return records


def _paragraphs(file: DataFile) -> list[str]:
    if file.text.is_binary or file.is_json or _NUMBER_LIST.fullmatch("".join(file.head)):
        return []
    blocks = [[line.strip() for line in block.values()] for block in file.blocks()]
    return blocks[0] if len(blocks) == 1 else ["\n".join(lines) for lines in blocks]
