"""Attention over sequences of different lengths that lie end to end, with no padding."""

from itertools import accumulate

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from .dropout import dropout


def attention_weights(query: Tensor, key: Tensor) -> Tensor:
    """softmax(Q Kᵀ / √d) for [heads, tokens, d] inputs."""
    return (query * query.shape[-1] ** -0.5 @ key.mT).softmax(-1)


def attend(query: Tensor, key: Tensor, value: Tensor, rate: float) -> Tensor:
    """Attention within one sequence, for [heads, tokens, d] inputs, with dropout at `rate`."""
    if rate and query.device.type == "cpu":  # the fused CPU kernel has no dropout
        return dropout(attention_weights(query, key), rate) @ value
    return scaled_dot_product_attention(query[None], key[None], value[None], dropout_p=rate)[0]


def by_sequence(packed: Tensor, lengths: list[int]) -> list[Tensor]:
    """[tokens, heads, d] -> one [heads, length, d] view per sequence."""
    return [part.transpose(0, 1) for part in packed.split(lengths)]


def looped_attention(
    query: Tensor, key: Tensor, value: Tensor, query_lengths: list[int], lengths: list[int], rate: float
) -> Tensor:
    """One sequence at a time, which on a CPU also keeps each score matrix in the cache."""
    parts = zip(by_sequence(query, query_lengths), by_sequence(key, lengths), by_sequence(value, lengths), strict=True)
    return torch.cat([attend(*part, rate).transpose(0, 1) for part in parts])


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
    query: Tensor, key: Tensor, value: Tensor, query_lengths: list[int], lengths: list[int], rate: float
) -> Tensor:
    """Each sequence's queries attend to its own keys. Tensors are [tokens, heads, d]."""
    kernel = jagged_attention if query.is_cuda and min(query_lengths) > 0 else looped_attention
    return kernel(query, key, value, query_lengths, lengths, rate)
