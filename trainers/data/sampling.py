"""An order that depends only on the seed and the epoch, so a resumed run sees the same batches."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
from torch.utils.data import Sampler

Keys = list[tuple[int, int]]  # the epoch and the index of each item in a batch


class EpochBatches(Sampler[Keys]):
    """One process's part of each batch that all processes make together. No item is repeated to fill one up.

    A last batch with fewer items than there are processes joins the one before it. With no seed, nothing is shuffled.
    """

    def __init__(
        self,
        total: int,
        size: int,
        seed: int | None,
        current_epoch: Callable[[], int],
        drop_last: bool = False,
        process: int = 0,
        processes: int = 1,
    ) -> None:
        self.total, self.seed, self.current_epoch = total, seed, current_epoch
        self.own, step = slice(process, None, processes), size * processes
        self.ends = list(range(step, total + 1, step))
        if total % step and total >= processes and not drop_last:
            self.ends = [*(self.ends if total % step >= processes else self.ends[:-1]), total]

    def __len__(self) -> int:
        return len(self.ends)

    def __iter__(self) -> Iterator[Keys]:
        epoch, order = self.current_epoch(), np.arange(self.total)
        if self.seed is not None:
            np.random.default_rng([self.seed, epoch]).shuffle(order)
        for start, end in pairwise([0, *self.ends]):
            yield [(epoch, int(index)) for index in order[start:end][self.own]]
