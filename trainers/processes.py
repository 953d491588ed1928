"""Share work and results among the processes of a run. With one process, nothing is sent anywhere."""

from collections.abc import Callable, Iterable
from functools import cache
from itertools import islice
from typing import TypeVar

import torch.distributed as dist
from accelerate import Accelerator
from torch import Tensor

Work = TypeVar("Work")
Result = TypeVar("Result")


@cache
def _host_group(world: dist.ProcessGroup) -> dist.ProcessGroup:
    return dist.new_group(backend="gloo")


def from_all(value: Result) -> list[Result]:
    """Every process's value. They travel between the hosts, so that nothing waits for a GPU."""
    values = [value] * (dist.get_world_size() if dist.is_available() and dist.is_initialized() else 1)
    if len(values) > 1:
        dist.all_gather_object(values, value, _host_group(dist.group.WORLD))
    return values


def share_out(accelerator: Accelerator, items: Iterable[Work], work: Callable[[Work], Result]) -> list[Result]:
    """`work` for each item, in order. Each item is done by one process, and every process gets all the results."""
    count = accelerator.num_processes
    parts = from_all([work(item) for item in islice(items, accelerator.process_index, None, count)])
    return [parts[index % count][index // count] for index in range(sum(map(len, parts)))]


def gather_uneven(accelerator: Accelerator, matrix: Tensor) -> list[Tensor]:
    """Every process's [rows, width] matrix, without gradients."""
    counts = from_all(len(matrix))
    padded = matrix.new_zeros(1, max(counts), matrix.shape[1])
    padded[0, : len(matrix)] = matrix.detach()
    return [part[:count] for part, count in zip(accelerator.gather(padded), counts, strict=True)]
