"""A CSV file of texts and their intents, such as BANKING77 and HWU64."""

from collections.abc import Callable, Iterator
from functools import partial

from ..files import DataFile
from ..records import DataError, Record

# Of several such columns, the one named first here is read.
_TEXT_COLUMNS = ("text", "utterance", "query", "sentence")
_LABEL_COLUMNS = ("intent", "label", "category")


def detect(file: DataFile) -> bool:
    header = [cell.strip().strip('"').lower() for line in file.head[:1] for cell in line.split(",")]
    # Rows that have a speaker are turns of longer dialogues.
    return _positions(header) is not None and not {"role", "speaker"} & set(header)


def read(file: DataFile) -> Iterator[tuple[str, Callable[[], Record]]]:
    rows = file.csv_rows()
    place, header = next(rows, ("line 1", []))
    positions = _positions([cell.strip().strip('"').lower() for cell in header])
    if positions is None:
        raise DataError(
            f"{file.path}, {place}: the header must name a text column ({', '.join(_TEXT_COLUMNS)}) and a label column "
            f"({', '.join(_LABEL_COLUMNS)}), with a comma between them."
        )
    for place, row in rows:
        if any(cell.strip() for cell in row):  # spreadsheets save empty rows as commas
            yield place, partial(_convert, row[positions[0]], row[positions[1]].strip())


def _positions(header: list[str]) -> tuple[int, int] | None:
    texts = [header.index(name) for name in _TEXT_COLUMNS if name in header]
    labels = [header.index(name) for name in _LABEL_COLUMNS if name in header]
    return (texts[0], labels[0]) if texts and labels else None


def _convert(text: str, intent: str) -> Record:
    if not intent:
        raise DataError("the label is empty. Fill it in, or remove that row.")
    return {"messages": [{"role": "user", "content": text, "intent": intent}]}
