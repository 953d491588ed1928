"""Share work and results among the processes of a run. With one process, nothing is sent anywhere."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any, TypeVar

import torch
from accelerate import Accelerator
from accelerate.utils import gather_object, send_to_device
from torch import Tensor

Work = TypeVar("Work")


def share_out(accelerator: Accelerator, items: Iterable[Work], work: Callable[[Work], Any]) -> list[Any]:
    """`work` for each item, in order. Each item is done by one process, and every process gets all the results."""
    count = accelerator.num_processes
    own = [work(item) for item in islice(items, accelerator.process_index, None, count)]
    if count == 1:
        return own
    parts = gather_object([send_to_device(own, "cpu")])
    return [parts[index % count][index // count] for index in range(sum(map(len, parts)))]


def gather_uneven(accelerator: Accelerator, matrix: Tensor, fill: int = 0) -> list[Tensor]:
    """Every process's [rows, width] matrix, without gradients, filled up to the greatest width."""
    shapes = accelerator.gather(torch.tensor([matrix.shape], device=matrix.device))
    rows, width = shapes.amax(0).tolist()
    padded = matrix.new_full((1, rows, width), fill)
    padded[0, : len(matrix), : matrix.shape[1]] = matrix.detach()
    return [part[:count] for part, count in zip(accelerator.gather(padded), shapes[:, 0].tolist(), strict=True)]
