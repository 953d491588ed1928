"""Carry a source's synonyms with its dialogues, so that a model also learns those that no example uses.

The first record of each split has them under `synonyms`, which a list or a JSON Lines file keeps. A Dataset also has
them in its description, which `datasets` hands on to any selection of its rows.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, cast

from ..dialogue import Record
from ..errors import DataError

if TYPE_CHECKING:
    from datasets import Dataset

Synonyms = dict[str, dict[str, str]]  # by kind of entity, the value of each spelling
# Entity rules travel in the same way and shape: by kind, each text with "lookup", "pattern", "type" or "builtin".
TABLES = ("synonyms", "entity_rules")


def synonyms_of(dialogues: object, key: str = "synonyms") -> Synonyms:
    """Return the synonyms that loaded dialogues carry, as in `{"city": {"nyc": "New York"}}`. It consumes no stream."""
    if isinstance(dialogues, Sequence):
        return merge_synonyms(each.get(key) for each in dialogues if isinstance(each, (dict, Mapping)))
    if isinstance(dialogues, Mapping):  # a DatasetDict
        return merge_synonyms(synonyms_of(each, key) for each in dialogues.values())
    lines = getattr(getattr(dialogues, "info", None), "description", "").split("\n")
    tables = [json.loads(line.removeprefix(f"todkit {key}: ")) for line in lines if line.startswith(f"todkit {key}: ")]
    if not tables and hasattr(dialogues, "num_rows") and key in (dataset := cast("Dataset", dialogues)).features:
        tables = dataset[key][:]
    return merge_synonyms(tables)


def merge_synonyms(tables: Iterable[object]) -> Synonyms:
    """Check tables of synonyms and join them. Where they differ, the later one holds."""
    merged: Synonyms = {}
    for table in (each for each in tables if isinstance(each, Mapping)):  # logs may use the key for other things
        # Arrow fills the keys that only other rows have with None.
        for kind, spellings in table.items():
            for spelling, value in spellings.items() if isinstance(spellings, Mapping) else [(None, spellings)]:
                if isinstance(spelling, str) and isinstance(value, str):
                    merged.setdefault(kind, {})[spelling] = value
                elif value is not None:
                    raise DataError(f'"synonyms" must be as in {{"city": {{"NYC": "New York"}}}}, not {table!r:.80}.')
    return merged


def attach_to_records(records: Iterable[Record], synonyms: Synonyms, key: str = "synonyms") -> Iterator[Record]:
    """Put the synonyms on the first record of each split, and again on the next whenever the reader has found more."""
    attached: dict[str | None, int] = {}
    for record in records:
        if (count := sum(map(len, synonyms.values()))) > attached.get(record["split"], 0):
            attached[record["split"]] = count
            record = cast(Record, {**record, key: merge_synonyms([synonyms])})
        yield record


def attach_to_dataset(dataset: "Dataset", synonyms: Synonyms, key: str = "synonyms") -> "Dataset":
    """Return the Dataset with the synonyms in its description and in a column, if there are any."""
    if not synonyms:
        return dataset
    from datasets import Json  # slow to import

    text, splits = json.dumps(synonyms), dataset["split"][:]
    firsts = {splits.index(split) for split in set(splits)}
    column = [text if row in firsts else None for row in range(len(splits))]
    dataset = dataset.add_column(key, column, feature=Json())
    dataset.info.description = f"{dataset.info.description}\ntodkit {key}: {text}".strip()
    return dataset
