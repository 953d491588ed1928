"""An order that depends only on the seed and the epoch, so a resumed run sees the same batches."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
from torch.utils.data import Sampler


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
