"""What a user can say about how files are to be read, and the limits."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypedDict

from ..errors import DataError

# Limits, far above real use, past which a file is refused and not read.
MAX_RECORD_BYTES = 16 * 2**20  # a line, or a table's row or cell
MAX_DOCUMENT_BYTES = 2 * 2**30  # a file that must be parsed whole
MAX_UNPACKED_BYTES = 32 * 2**30  # one archive or compressed file
MAX_MEMBERS = 1_000_000  # files in one archive
MAX_ARCHIVE_DEPTH = 3
MAX_NESTING = 64


@dataclass(frozen=True)
class ReadOptions:
    """The keyword arguments of `load_dialogues` that say how to read."""

    format: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # what a column holds -> its name in the file
    roles: Mapping[str, str] = field(default_factory=dict)  # a speaker's name in the file -> "user" or "assistant"
    encoding: str | None = None
    skip_bad: bool = False
    keep_blank: bool = False


class ReadKeywords(TypedDict, total=False):
    """The fields of `ReadOptions` after `format`, as keywords."""

    columns: Mapping[str, str]
    roles: Mapping[str, str]
    encoding: str | None
    skip_bad: bool
    keep_blank: bool


class BadRecord(DataError):
    """One record that cannot be read, in a file whose other records can."""


class UnlabelledTexts(DataError):
    """A file that seems to hold only texts, which the format `texts` would read."""


class UnlabelledRecord(BadRecord, UnlabelledTexts):
    """A row of a table of labelled texts that lacks its label."""
