"""Attention over sequences of different lengths that lie end to end, with no padding."""

from itertools import accumulate, repeat

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from .dropout import dropout


def attention_scores(query: Tensor, key: Tensor) -> Tensor:
    """Q Kᵀ / √d for [..., tokens, d] inputs."""
    return query * query.shape[-1] ** -0.5 @ key.mT


def attention_weights(query: Tensor, key: Tensor, causal: bool = False, visible: Tensor | None = None) -> Tensor:
    scores = attention_scores(query, key)
    if causal:
        scores = scores + scores.new_full(scores.shape[-2:], -torch.inf).triu_(1)
    if visible is not None:
        scores = scores + scores.new_zeros(visible.shape).masked_fill_(~visible, -torch.inf)
    return scores.softmax(-1)


def attend(
    query: Tensor, key: Tensor, value: Tensor, rate: float, causal: bool, visible: Tensor | None = None
) -> Tensor:
    """Attention within one sequence, for [heads, tokens, d] inputs, with dropout at `rate`.

    Each row of `visible` marks a query's first so many keys.
    """
    if visible is not None and len(visible) and not (rate or query.requires_grad) and query.device.type == "cpu":
        # Queries that see the same keys go together, which spares the masked half. Slices would slow a backward pass.
        seen, counts = (each.tolist() for each in visible.sum(1).unique_consecutive(return_counts=True))
        groups = zip(query.split(counts, 1), seen, strict=True)
        return torch.cat([attend(part, key[:, :end], value[:, :end], 0, False) for part, end in groups], 1)
    if rate and query.device.type == "cpu":  # the fused CPU kernel has no dropout
        return dropout(attention_weights(query, key, causal, visible), rate) @ value
    return scaled_dot_product_attention(query[None], key[None], value[None], visible, rate, is_causal=causal)[0]


def by_sequence(packed: Tensor, lengths: list[int]) -> list[Tensor]:
    """[tokens, heads, d] -> one [heads, length, d] view per sequence."""
    return [part.transpose(0, 1) for part in packed.split(lengths)]


def looped_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    query_lengths: list[int],
    lengths: list[int],
    rate: float,
    causal: bool = False,
    visible: list[Tensor] | None = None,
) -> Tensor:
    """One sequence at a time, which on a CPU also keeps each score matrix in the cache."""
    parts = zip(by_sequence(query, query_lengths), by_sequence(key, lengths), by_sequence(value, lengths), strict=True)
    masks = visible or repeat(None)
    return torch.cat(
        [attend(*part, rate, causal, mask).transpose(0, 1) for part, mask in zip(parts, masks, strict=False)]
    )


def jagged_attention(
    query: Tensor, key: Tensor, value: Tensor, query_lengths: list[int], lengths: list[int], rate: float
) -> Tensor:
    """All sequences in one call, which torch hands to a variable-length kernel on CUDA."""

    def nest(counts: list[int], *tensors: Tensor) -> list[Tensor]:
        offsets = torch.tensor([0, *accumulate(counts)], device=query.device)
        shortest, longest = min(counts), max(counts)
        return [
            torch.nested.nested_tensor_from_jagged(t, offsets, min_seqlen=shortest, max_seqlen=longest).transpose(1, 2)
            for t in tensors
        ]

    nested_query, nested_key, nested_value = *nest(query_lengths, query), *nest(lengths, key, value)
    mixed = scaled_dot_product_attention(nested_query, nested_key, nested_value, dropout_p=rate)
    return mixed.transpose(1, 2).values()


def ragged_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    query_lengths: list[int],
    lengths: list[int],
    rate: float,
    causal: bool = False,
    visible: list[Tensor] | None = None,
) -> Tensor:
    """Each sequence's queries attend to its own keys, or to those that its [queries, keys] mask in `visible` marks.

    Tensors are [tokens, heads, d].
    """
    if query.is_cuda and min(query_lengths) > 0 and not causal and not visible:  # nested kernels take no mask
        return jagged_attention(query, key, value, query_lengths, lengths, rate)
    if query.device.type == "cpu" and torch.is_autocast_enabled("cpu"):
        # Half-precision CPU kernels are compiled anew for each length, which costs far more than they save here.
        with torch.autocast("cpu", enabled=False):
            wide = query.float(), key.float(), value.float()
            return looped_attention(*wide, query_lengths, lengths, rate, causal, visible).to(query.dtype)
    return looped_attention(query, key, value, query_lengths, lengths, rate, causal, visible)
