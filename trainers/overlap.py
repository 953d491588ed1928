"""Remember which dialogues a model has learnt, as short hashes, so that an evaluation can report its overlap."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from transformers import PreTrainedModel
from transformers.utils import cached_file

from ..corpora.records import to_record
from ..corpora.splits import identity
from ..dialogue import Record
from ..errors import DataError, UsageError
from ..modeling_tod.backbones.checkpoints import IF_PRESENT
from .data.examples import CheckedRecords, Dialogues

HASHES_FILE = "training_hashes.npz"
OVERLAP = "training_overlap"
_MOST = 100_000  # hashes, of 8 bytes each


def _hashes(records: Iterable[Record]) -> np.ndarray:
    return np.frombuffer(b"".join(map(identity, records)), "<u8")


def _records(dialogues: Dialogues) -> Iterator[Record]:
    """Of a corpus that is not in memory, an even sample, without any broken record."""
    if isinstance(dialogues, CheckedRecords):
        yield from dialogues
        return
    for place in range(0, len(dialogues), len(dialogues) // _MOST + 1):
        with suppress(DataError):
            yield to_record(dialogues[place])


class TrainingHashes:
    """Keeps the lowest hashes only. Those are a random sample, from which the overlap with any more is estimated."""

    def __init__(self, model: PreTrainedModel, checkpoint: Path | None = None, download: bool = False) -> None:
        """Start with the hashes of a checkpoint for the same job, by default the one that the model came from."""
        self._kind, self._due = model.config.model_type, list[Dialogues]()
        self._hashes = _hashes([])
        name, file = checkpoint or model.config.name_or_path, None
        with suppress(OSError, ValueError):  # the checkpoint may have gone since it was read
            file = name and cached_file(name, HASHES_FILE, local_files_only=not download, **IF_PRESENT)
        try:
            if file:
                with np.load(file) as saved:
                    self._hashes = saved.get(self._kind, self._hashes)
        except (BadZipFile, EOFError, ValueError):
            raise UsageError(f"{file} is cut short or damaged. Delete it: the model works without it.") from None

    def add(self, dialogues: Dialogues) -> None:
        """Count these dialogues as learnt. A corpus on disk is read only when its hashes are needed."""
        self._due = [*self._due, dialogues]
        if isinstance(dialogues, CheckedRecords):
            self._read_due()

    def _read_due(self) -> np.ndarray:
        for dialogues in self._due:
            self._hashes = np.union1d(self._hashes, _hashes(_records(dialogues)))[:_MOST]
        self._due = []
        return self._hashes

    def overlap(self, records: Iterable[Record]) -> float:
        """Return the percentage of these dialogues that the model has learnt."""
        if not len(known := self._read_due()):
            return 0.0
        hashes = _hashes(records)
        comparable = hashes[hashes <= known[-1]] if len(known) == _MOST else hashes
        return 100 * float(np.isin(comparable, known).sum()) / max(len(comparable), 1)

    def save(self, folder: Path) -> None:
        np.savez(folder / HASHES_FILE, **{self._kind: self._read_due()})
