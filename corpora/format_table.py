"""The table of formats, and reading one file in one of them."""

from collections.abc import Iterator
from typing import Protocol

from ..dialogue import Record
from ..errors import DataError
from .formats import intent_table, jsonl, rasa, texts, transcript, turn_table
from .io.files import DataFile, Drafts
from .io.nodes import WrongShape
from .options import BadRecord
from .published import (
    camrest,
    clinc150,
    convai2,
    convlab,
    dailydialog,
    dstc2,
    frames,
    gsim,
    kvret,
    metalwoz,
    msr_e2e,
    multiwoz,
    multiwoz_text,
    personaldialog,
    realpersonachat,
    sgd,
    synthetic_persona_chat,
    taskmaster,
    topical_chat,
    woz,
    xsid,
)
from .records import to_record
from .splits import split_of_path


class Reader(Protocol):
    def detect(self, file: DataFile, /) -> bool: ...

    def read(self, file: DataFile, /) -> Drafts: ...


# The first format that recognises a file reads it.
FORMATS: dict[str, Reader] = {
    "camrest": camrest,
    "jsonl": jsonl,
    "sgd": sgd,
    "woz": woz,
    "multiwoz": multiwoz,
    "dstc2": dstc2,
    "gsim": gsim,
    "clinc150": clinc150,
    "taskmaster": taskmaster,
    "metalwoz": metalwoz,
    "kvret": kvret,
    "frames": frames,
    "convlab": convlab,
    "msr-e2e": msr_e2e,
    "personaldialog": personaldialog,
    "convai2": convai2,
    "synthetic-persona-chat": synthetic_persona_chat,
    "realpersonachat": realpersonachat,
    "topical-chat": topical_chat,
    "dailydialog": dailydialog,
    "xsid": xsid,
    "rasa": rasa,
    "turn-table": turn_table,
    "intent-table": intent_table,
    "transcript": transcript,
    "multiwoz-text": multiwoz_text,
    "texts": texts,
}
# Their readers look at other files too, such as lists of splits, so a cache cannot tell when their records change.
READ_WITH_NEIGHBOURS = {"sgd", "multiwoz", "dstc2", "taskmaster", "realpersonachat"}


def detect_format(file: DataFile) -> str | None:
    return next((name for name, reader in FORMATS.items() if reader.detect(file)), None)


def read_file(file: DataFile, format: str) -> Iterator[Record]:
    """Yield a file's dialogues as checked records. Those that name no split take the one in the file's path."""
    split = split_of_path(file.path)
    for place, convert in FORMATS[format].read(file):
        try:
            record = to_record(convert())
        except BadRecord:
            raise
        except WrongShape as error:
            file.reject(place, f"not a valid {format} dialogue ({error}). Mend or remove it.")
        except DataError as error:
            file.reject(place, str(error))
        else:
            yield {**record, "split": record["split"] or split}
