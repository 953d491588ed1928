"""Remember which dialogues a model has learnt, as short hashes, so that an evaluation can report its overlap."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from ..configuration.hub import HASHES_FILE, find_file
from ..corpora.records import to_record
from ..corpora.splits import identity
from ..dialogue import Dialogue, Record
from ..errors import DataError, UsageError

logger = logging.getLogger(__name__)

OVERLAP = "training_overlap"
_MOST = 100_000  # hashes, of 8 bytes each


def _hashes(records: Iterable[Record]) -> np.ndarray:
    return np.frombuffer(b"".join(map(identity, records)), "<u8")


def _sample(dialogues: Sequence[Dialogue]) -> Iterator[Record]:
    for place in range(0, len(dialogues), len(dialogues) // _MOST + 1):
        with suppress(DataError):
            yield to_record(dialogues[place])


class TrainingHashes:
    """Keeps the lowest hashes only. Those are a random sample, from which the overlap with any more is estimated."""

    def __init__(self, checkpoint: str | os.PathLike[str], model_type: str, download: bool = False) -> None:
        """Start with the hashes of a checkpoint, if it has the same type."""
        self._type, self._unread, self._hashes = model_type, list[Sequence[Dialogue]](), _hashes([])
        if file := checkpoint and find_file(checkpoint, HASHES_FILE, {"local_files_only": not download}):
            try:
                with np.load(file) as saved:
                    self._hashes = saved.get(model_type, self._hashes)
            except (BadZipFile, EOFError, ValueError):
                raise UsageError(f"{file} is cut short or damaged. Delete it: the model works without it.") from None

    def add(self, records: Iterable[Record]) -> None:
        self._hashes = np.union1d(self._hashes, _hashes(records))[:_MOST]

    def add_corpus(self, dialogues: Sequence[Dialogue]) -> None:
        """Count a corpus on disk as learnt. A sample of it is read once its hashes are needed."""
        self._unread.append(dialogues)

    def _known(self) -> np.ndarray:
        while self._unread:
            self.add(_sample(self._unread.pop()))
        return self._hashes

    def overlap(self, records: Iterable[Record]) -> dict[str, float]:
        """Return the percentage of these dialogues that the model has learnt as a metric, unless it is 0."""
        hashes = _hashes(records if len(known := self._known()) else [])
        comparable = hashes[hashes <= known[-1]] if len(known) == _MOST else hashes
        if share := 100 * float(np.isin(comparable, known).sum()) / max(len(comparable), 1):
            logger.warning("The model was trained on %.3g%% of these dialogues, so the figures flatter it.", share)
        return {OVERLAP: share} if share else {}

    def save(self, folder: Path) -> None:
        np.savez(folder / HASHES_FILE, allow_pickle=False, **{self._type: self._known()})
