"""Move between padded batches and packed ones, in which the real tokens of all sequences lie end to end."""

from bisect import bisect_left, insort

import torch
from torch import Tensor
from torch.nn.functional import pad


def aligned(length: int) -> int:
    """The least width that holds `length` and suits a GPU's kernels."""
    return -(-max(length, 1) // 16) * 16


def gather(packed: Tensor, tokens: Tensor) -> Tensor:
    """`packed[tokens]`, with a backward pass that needs no sorting."""
    return packed.index_select(0, tokens.flatten()).unflatten(0, tokens.shape)


def spread(packed: Tensor, places: Tensor, shape: torch.Size) -> Tensor:
    """[tokens, ...] -> [rows, width, ...], with each token at its place in the flattened rows, and zeros elsewhere."""
    return packed.new_zeros(shape[0] * shape[1], *packed.shape[1:]).index_copy_(0, places, packed).unflatten(0, shape)


def share_rows(lengths: list[int]) -> tuple[list[int], int, int]:
    """Fit sequences into few rows, which are as wide as the longest, `aligned`.

    Returns where each sequence starts in the flattened rows, and the number and width of the rows.
    """
    width, rows, starts = aligned(max(lengths, default=0)), 0, [0] * len(lengths)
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


def equal_rows(ids: Tensor, mask: Tensor | None) -> Tensor:
    """[rows] numbers that are equal where the rows' real tokens are."""
    return (ids if mask is None else ids.where(mask.bool(), -1)).unique(dim=0, return_inverse=True)[1]
