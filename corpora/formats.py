"""The table of formats, and reading one file in one of them."""

from collections.abc import Callable, Iterator
from typing import Protocol

from .files import DataFile
from .readers import (
    clinc150,
    convai2,
    dailydialog,
    dstc2,
    gsim,
    intent_table,
    jsonl,
    multiwoz,
    multiwoz_text,
    personaldialog,
    realpersonachat,
    sgd,
    synthetic_persona_chat,
    topical_chat,
    woz,
)
from .records import DataError, Record, to_record
from .splits import split_of_path


class Reader(Protocol):
    def detect(self, file: DataFile) -> bool:
        """Whether the file's content is in this format."""

    def read(self, file: DataFile) -> Iterator[tuple[str, Callable[[], Record]]]:
        """Yield each dialogue's place in the file and a function that converts it, so that a failure has a place."""


# The first format that recognises a file reads it.
FORMATS: dict[str, Reader] = {
    "jsonl": jsonl,
    "sgd": sgd,
    "woz": woz,
    "multiwoz": multiwoz,
    "dstc2": dstc2,
    "gsim": gsim,
    "clinc150": clinc150,
    "intent-table": intent_table,
    "personaldialog": personaldialog,
    "convai2": convai2,
    "synthetic-persona-chat": synthetic_persona_chat,
    "realpersonachat": realpersonachat,
    "topical-chat": topical_chat,
    "dailydialog": dailydialog,
    "multiwoz-text": multiwoz_text,
}


def detect_format(file: DataFile) -> str | None:
    return next((name for name, reader in FORMATS.items() if reader.detect(file)), None)


def read_file(file: DataFile, format: str) -> Iterator[Record]:
    """Yield a file's dialogues as checked records. Those that name no split take the one in the file's path."""
    split = split_of_path(file.path)
    for place, convert in FORMATS[format].read(file):
        try:
            record = to_record(convert())
        except DataError as error:
            raise DataError(f"{file.path}, {place}: {error}") from None
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            cause = f"it lacks the field {error}" if isinstance(error, KeyError) else str(error)
            raise DataError(
                f"{file.path}, {place}: not a valid {format} dialogue ({cause}). Mend or remove it."
            ) from None
        yield record | {"split": record["split"] or split}
