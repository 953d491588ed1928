"""Convert between padded batches and packed ones, which concatenate the real tokens of all sequences."""

from bisect import bisect_left, insort
from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn.functional import pad


def align_width(length: int) -> int:
    """Round a length up to a multiple of 16, which GPU kernels run fastest on."""
    return -(-max(length, 1) // 16) * 16


def gather(packed: Tensor, tokens: Tensor) -> Tensor:
    """Return `packed[tokens]`, with a backward pass that needs no sorting."""
    return packed.index_select(0, tokens.flatten()).unflatten(0, tokens.shape)


def scatter(packed: Tensor, indices: Tensor, shape: torch.Size) -> Tensor:
    """Put [tokens, ...] at their indices in the flattened [rows, width, ...], with zeros elsewhere."""
    return packed.new_zeros(shape[0] * shape[1], *packed.shape[1:]).index_copy_(0, indices, packed).unflatten(0, shape)


def pack_rows(lengths: list[int]) -> tuple[list[int], int, int]:
    """Pack sequences into rows as wide as the longest one, by best-fit decreasing.

    Returns where each sequence starts in the flattened rows, and the number and width of the rows.
    """
    width, rows, starts = align_width(max(lengths, default=0)), 0, [0] * len(lengths)
    gaps: list[tuple[int, int]] = []  # (size, start), smallest first
    for sequence in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        length = lengths[sequence]
        if (tightest := bisect_left(gaps, (length, 0))) < len(gaps):
            size, starts[sequence] = gaps.pop(tightest)
        else:
            size, starts[sequence], rows = width, rows * width, rows + 1
        insort(gaps, (size - length, starts[sequence] + length))
    return starts, rows, width


def stack_padded(first: Tensor, second: Tensor) -> Tensor:
    """Join two [batch, width] tensors of different widths along the batch axis."""
    width = torch.sym_max(first.shape[1], second.shape[1])
    return torch.cat([pad(part, (0, width - part.shape[1])) for part in (first, second)])


def group_equal_rows(ids: Tensor, mask: Tensor) -> Tensor:
    """Return a group id for each row. Rows with the same real tokens share one."""
    return ids.where(mask.bool(), -1).unique(dim=0, return_inverse=True)[1]


def tensor_arguments(arguments: Mapping[str, object]) -> dict[str, Tensor]:
    """Collect a batch from the `locals()` of a `forward`."""
    return {name: each for name, each in arguments.items() if isinstance(each, Tensor)}
