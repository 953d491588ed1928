"""From sources to a Dataset of records."""

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from ..dialogue import Dialogue, Record
from ..errors import DataError
from .findings import Findings
from .options import ReadKeywords, ReadOptions
from .records import split_name
from .sample import persona_dialogues, task_dialogues
from .sources import Source, locate, stream
from .splits import in_split, join, splits_of
from .synonyms import TABLES, attach_to_dataset, merge_synonyms, synonyms_of

if TYPE_CHECKING:
    from datasets import Dataset
    from pandas import DataFrame

_SAMPLES: dict[str, Callable[[], list[Record]]] = {
    "task": task_dialogues,
    "entities": partial(task_dialogues, with_entities=True),
    "persona": persona_dialogues,
}


def load_dialogues(
    source: "Source | Iterable[Source | Dialogue] | Mapping[str, object] | Dataset | DataFrame",
    split: str | None = None,
    format: str | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    roles: Mapping[str, str] | None = None,
    encoding: str | None = None,
    skip_bad: bool = False,
    keep_blank: bool = False,
) -> "Dataset":
    """Read dialogues into a `datasets.Dataset` with the columns `id`, `split`, `personas` and `messages`.

    If the source lists synonyms of entities, the Dataset carries them to a Trainer, and has a column `synonyms`.
    So it does lookups, patterns and types, in `entity_rules`.

    Args:
        source: A file, folder, archive, glob or corpus name, or a list of them. Or the data itself: a list of records,
            a Dataset, a DatasetDict or a DataFrame.
        split: Keep only `train`, `dev` or `test`. Dialogues without a split count as `train`.
        format: The name of a format, for a file whose content does not give it away.
        columns: A table's columns, as in `{"text": "Body", "speaker": "From", "conversation": "Ticket"}`.
        roles: Who the speakers are, as in `{"Anna": "user", "*": "assistant"}`.
        encoding: The files' encoding, where it is not found from their bytes.
        skip_bad: Leave out broken records and count them, where the default is to stop at the first.
        keep_blank: Keep a user's turn that has no text, such as a picture or a blank line of the format `texts`.

    Raises:
        DataError: A path is missing, a file is broken, or there is no dialogue to return.
    """
    from .arrow_files import cached, in_memory  # these are slow to import
    from .python_data import stream_python

    options = ReadOptions(format, dict(columns or {}), dict(roles or {}), encoding, skip_bad, keep_blank)
    wanted = None if split is None else split_name(split)
    if isinstance(source, str | os.PathLike):
        source = [source]
    elif isinstance(source, Iterable) and not isinstance(source, Mapping) and not hasattr(source, "shape"):
        source = list(source)
    if isinstance(source, list) and all(isinstance(each, str | os.PathLike) for each in source):
        if not source:
            raise DataError("No data was named. Give a file, a folder or a glob.")
        name, parts, found = ", ".join(map(str, source)), [], []
        for path in source:
            records, findings = cached(locate(path), options)
            findings.warn(path)
            parts.append(records)
            found.append(findings)
        dataset = join(parts)
    else:
        name, findings = f"The {type(source).__name__}", Findings()
        dataset = in_memory(stream_python(source, options, findings))
        findings.warn(name)
        found = [Findings(synonyms=synonyms_of(source), entity_rules=synonyms_of(source, "entity_rules")), findings]
    for key in TABLES:
        dataset = attach_to_dataset(dataset, merge_synonyms(getattr(each, key) for each in found), key)
    return dataset if wanted is None else first_split(dataset, [wanted], name)


def read_synonyms(
    source: Source, format: str | None = None, **options: Unpack[ReadKeywords]
) -> dict[str, dict[str, str]]:
    """The synonyms that a Rasa file or a bot builder's export lists apart from its examples, for `add_synonyms`.

    The arguments are those of `load_dialogues`.
    """
    findings, has_dialogues = Findings(), False
    try:
        for _ in stream(locate(source), ReadOptions(format, **options), findings):
            has_dialogues = True
    except DataError:  # a file of synonyms alone holds no dialogues
        if has_dialogues or not findings.synonyms:
            raise
    return findings.synonyms


def load_sample(split: str | None = None, kind: str = "task") -> "Dataset":
    """An embedded sample of labelled, model-written dialogues in `train`, `dev` and `test` splits.

    The kind `task` has 600 task dialogues, and `entities` the same with their entities marked. `persona` has 300 of
    small talk with personas.
    """
    from .arrow_files import in_memory  # slow to import

    records = read_sample(kind)
    return in_memory(records if split is None else first_split(records, [split_name(split)], "The sample"))


def read_sample(kind: str = "task") -> list[Record]:
    if kind not in _SAMPLES:
        raise DataError(f"The sample {kind!r} is unknown. Choose one of {', '.join(_SAMPLES)}.")
    return json.loads(_sample_text(kind))


@cache
def _sample_text(kind: str) -> str:
    """Generating takes most of a second. Kept as text, the sample is a fresh copy for each caller."""
    return json.dumps(_SAMPLES[kind]())


def read_source(source: Source, format: str | None = None, **options: Unpack[ReadKeywords]) -> list[Record]:
    """`load_dialogues` for one source, as a list and with no cache."""
    findings = Findings()
    records = list(stream(locate(source), ReadOptions(format, **options), findings))
    findings.warn(source)
    return records


def fitting_split(source: Source, records: Sequence[Record], *wanted: str) -> Sequence[Record]:
    """The first of the `wanted` splits that a source has.

    A source without splits is used whole, and so is a file that is named outright and holds only one.
    """
    splits = splits_of(records)
    if splits == {None} or (len(splits) == 1 and Path(source).expanduser().is_file()):
        return records
    return first_split(records, wanted, str(source))


def first_split(records: Sequence[Record], wanted: Sequence[str], name: str) -> Sequence[Record]:
    present = {split or "train" for split in splits_of(records)}
    for split in wanted:
        if split in present:
            return in_split(records, split)
    raise DataError(
        f"{name} has no {' or '.join(wanted)} split, only {', '.join(sorted(present))}. Name the files that you want."
    )
