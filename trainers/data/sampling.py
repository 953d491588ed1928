"""An order that depends only on the seed and the epoch, so a resumed run sees the same batches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from torch.utils.data import Sampler

Keys = list[tuple[int, int]]  # the epoch and the index of each item in a batch


@dataclass
class EpochBatches(Sampler[Keys]):
    """One process's part of each batch that all processes make together. No item is repeated to fill one up.

    A last batch with fewer items than there are processes joins the one before it. With no seed, nothing is shuffled.
    """

    total: int
    size: int
    seed: int | None
    current_epoch: Callable[[], int]
    drop_last: bool = False
    process: int = 0
    processes: int = 1

    def __post_init__(self) -> None:
        step = self.size * self.processes
        self.ends, rest = list(range(step, self.total + 1, step)), self.total % step
        if rest and self.total >= self.processes and not self.drop_last:
            self.ends = [*(self.ends if rest >= self.processes else self.ends[:-1]), self.total]

    def __len__(self) -> int:
        return len(self.ends)

    def __iter__(self) -> Iterator[Keys]:
        epoch, order = self.current_epoch(), np.arange(self.total)
        if self.seed is not None:
            np.random.default_rng([self.seed, epoch]).shuffle(order)
        for start, end in pairwise([0, *self.ends]):
            yield [(epoch, int(index)) for index in order[start:end][self.process :: self.processes]]
