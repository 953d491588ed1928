"""Move between padded batches and packed ones, in which the real tokens of all sequences lie end to end."""

from bisect import bisect_left, insort

import torch
from torch import Tensor
from torch.nn.functional import pad

from ...errors import UsageError


class Packing:
    """Where the real tokens of a [batch, width] mask are."""

    def __init__(self, mask: Tensor) -> None:
        if mask.ndim != 2:
            raise UsageError(f"Expected token ids and a mask of shape [batch, length], not {list(mask.shape)}.")
        self.shape = mask.shape
        self.sequence, self.position = mask.nonzero().T.contiguous()  # each [tokens]
        self.lengths: list[int] = mask.count_nonzero(dim=1).tolist()

    @property
    def rank(self) -> Tensor:
        """[tokens]: each token's place among the real tokens of its sequence, wherever the padding is."""
        first_of_sequence = torch.searchsorted(self.sequence, self.sequence)
        return torch.arange(len(self.sequence), device=self.sequence.device) - first_of_sequence

    def pack(self, padded: Tensor) -> Tensor:
        """[batch or 1, width, ...] -> [tokens, ...]"""
        return padded.expand(*self.shape, *padded.shape[2:])[self.sequence, self.position]

    def unpack(self, packed: Tensor) -> Tensor:
        """[tokens, ...] -> [batch, width, ...], with zeros as padding."""
        return packed.new_zeros(*self.shape, *packed.shape[1:]).index_put((self.sequence, self.position), packed)


def share_rows(lengths: list[int]) -> tuple[list[int], int, int]:
    """Fit sequences into few rows, which are as wide as the longest, rounded up to suit a GPU's kernels.

    Returns where each sequence starts in the flattened rows, and the number and width of the rows.
    """
    width, rows, starts = -(-max(*lengths, 1) // 16) * 16, 0, [0] * len(lengths)
    gaps: list[tuple[int, int]] = []  # (size, start), smallest first
    for sequence in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        length = lengths[sequence]
        if (tightest := bisect_left(gaps, (length, 0))) < len(gaps):
            size, starts[sequence] = gaps.pop(tightest)
        else:
            size, starts[sequence], rows = width, rows * width, rows + 1
        insort(gaps, (size - length, starts[sequence] + length))
    return starts, rows, width


def up_to(lengths: Tensor, width: int | None = None) -> Tensor:
    """The [len(lengths), width] mask of each row's first `lengths` places."""
    return torch.arange(int(lengths.max()) if width is None else width, device=lengths.device) < lengths[:, None]


def stack_padded(first: Tensor, second: Tensor, fill: int = 0) -> Tensor:
    """Join two [batch, width] tensors of different widths along the batch axis."""
    width = torch.sym_max(first.shape[1], second.shape[1])
    return torch.cat([pad(part, (0, width - part.shape[1]), value=fill) for part in (first, second)])


def equal_rows(ids: Tensor, mask: Tensor | None) -> Tensor:
    """[rows] numbers that are equal where the rows' real tokens are."""
    return (ids if mask is None else ids.where(mask.bool(), -1)).unique(dim=0, return_inverse=True)[1]
