"""Read the data that a caller names or gives: a path, records, a Dataset or a DataFrame."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import cast

from ..dialogue import MESSAGES_KEYS
from .loading import first_split, fitting_split, load_dialogues, read_source
from .options import ReadOptions
from .plain_text import read_texts_or_dialogues
from .splits import Records, splits_of

Data = object  # whatever `load_dialogues` takes


def needs_reading(data: Data) -> bool:
    """Tell a path or a table from a list, a Dataset or a stream of dialogues."""
    if isinstance(data, str | os.PathLike | Mapping) or hasattr(type(data), "columns"):
        return True
    first = cast(Sequence[object], data)[0] if hasattr(data, "__len__") and len(data) else None
    is_row = isinstance(first, Mapping) and first.keys().isdisjoint((*MESSAGES_KEYS, "role"))
    return is_row or isinstance(first, os.PathLike)


def read_data(
    data: Data, *splits: str, options: ReadOptions | None = None, prose: bool = False, cache: bool = True
) -> Records:
    """Return the records of `data`, or those of the first of these `splits` that it has.

    With `prose` a file may be plain text. Without `cache` a file gives a list, which needs no Arrow.
    """
    keywords, read = asdict(options or ReadOptions()), cast(Callable[..., Records], load_dialogues)
    if isinstance(data, str | os.PathLike):
        records = (read_texts_or_dialogues if prose else read if cache else read_source)(data, **keywords)
        return fitting_split(data, records, *splits) if splits else records
    records = read(data, **keywords)
    return first_split(records, splits, "The data") if splits and len(splits_of(records)) > 1 else records
