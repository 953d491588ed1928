"""Randomness that depends only on the seed, the epoch and the item, so a resumed run sees the same batches."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice, starmap
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset, Sampler

from ...corpora.records import Record, to_record
from ...errors import DataError

Batch = dict[str, Any]


class EpochSampler(Sampler[tuple[int, int]]):
    """Yields (epoch, index) for every item once."""

    def __init__(self, size: int, seed: int, current_epoch: Callable[[], int], shuffle: bool) -> None:
        self.size, self.seed, self.current_epoch, self.shuffle = size, seed, current_epoch, shuffle

    def __len__(self) -> int:
        return self.size

    def __iter__(self) -> Iterator[tuple[int, int]]:
        epoch = self.current_epoch()
        order = np.random.default_rng([self.seed, epoch]).permutation(self.size) if self.shuffle else range(self.size)
        return ((epoch, int(index)) for index in order)


class ProcessBatches(Sampler[list[tuple[int, int]]]):
    """One process's part of each batch that all processes make together. No item is repeated to fill one up.

    A last batch with fewer items than there are processes joins the one before it.
    """

    def __init__(self, keys: EpochSampler, size: int, drop_last: bool, process: int = 0, processes: int = 1) -> None:
        self.keys, self.process, self.processes = keys, process, processes
        total, step = len(keys), size * processes
        self.ends = list(range(step, total + 1, step))
        if total % step and total >= processes and not drop_last:
            self.ends = [*(self.ends if total % step >= processes else self.ends[:-1]), total]

    def __len__(self) -> int:
        return len(self.ends)

    def __iter__(self) -> Iterator[list[tuple[int, int]]]:
        keys = iter(self.keys)
        for start, end in zip([0, *self.ends], self.ends, strict=False):
            yield list(islice(keys, end - start))[self.process :: self.processes]


def checked_records(dialogues: Any) -> Iterator[Record]:
    """Every dialogue of a dataset, checked as it is reached."""
    if isinstance(dialogues, str | Mapping) or not hasattr(dialogues, "__len__"):
        raise DataError("A dataset must be a list or a Dataset of dialogues. `todkit.load_dialogues` reads files.")
    return checked_stream(dialogues)


def checked_stream(dialogues: Iterable[Any]) -> Iterator[Record]:
    def check(number: int, dialogue: Any) -> Record:
        try:
            return to_record(dialogue)
        except DataError as error:
            raise DataError(f"Dialogue {number} of the dataset: {error}") from None

    return starmap(check, enumerate(dialogues, 1))


class Examples(Dataset[Any], ABC):
    """Turns raw dialogues into batches for one job. An item's key is (epoch, index)."""

    def __init__(self, dialogues: Sequence[Any], seed: int) -> None:
        checked_records(dialogues)  # refuses at once what is not a dataset
        self.dialogues, self.seed = dialogues, seed
        self.source = dialogues  # the dataset as it was given, before a job added anything to it

    def records(self) -> Iterator[Record]:
        return checked_records(self.dialogues)

    def over(self, dialogues: Sequence[Any]) -> Self:
        """The same job's examples for other dialogues, of which there may be none."""
        other = copy.copy(self)
        other.dialogues = dialogues
        other.index()
        return other

    def index(self) -> None:
        """Find the examples that the dialogues hold. A job needs this to train on a stream."""
        raise NotImplementedError

    def token_counts(self, tokenizer: Any, dialogues: int) -> np.ndarray:
        """How often each id occurs in about that many evenly spaced dialogues."""
        counts = np.zeros(len(tokenizer))
        for record in islice(self.records(), 0, None, max(len(self.dialogues) // dialogues, 1)):
            for ids in tokenizer.encode_texts([message["content"] for message in record["messages"]]):
                np.add.at(counts, ids, 1)
        return counts

    def __getitem__(self, key: tuple[int, int]) -> Any:
        epoch, index = key
        # The last entry keeps item 0 apart from the sampler's stream, as trailing zeros do not change a seed.
        return self.draw(index, np.random.default_rng([self.seed, epoch, index, 1]))

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def draw(self, index: int, generator: np.random.Generator) -> Any:
        """One example, with all its random choices taken from `generator`."""

    @abstractmethod
    def collate(self, examples: list[Any]) -> Batch:
        """The model's keyword arguments for a batch."""


def pad_rows(rows: Sequence[Any], fill: int) -> Tensor:
    """Lists of ids as one [rows, longest] tensor."""
    padded = np.full((len(rows), max(map(len, rows), default=0)), fill, dtype=np.int64)
    for target, row in zip(padded, rows, strict=True):
        target[: len(row)] = row
    return torch.from_numpy(padded)


def pad_with_mask(rows: Sequence[Any], fill: int) -> tuple[Tensor, Tensor]:
    """Padded ids, and their attention mask."""
    return pad_rows(rows, fill), pad_rows([np.ones(len(row)) for row in rows], 0)
