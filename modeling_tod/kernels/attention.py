"""Attention on a CPU over sequences that lie end to end, one at a time, which keeps their scores in the cache."""

from itertools import groupby
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from .dropout import dropout


class Run(NamedTuple):
    """Neighbouring sequences of one shape, which share a call."""

    sequences: int
    queries: int
    keys: int
    seen: tuple[int, ...] = ()  # how many of the keys each query sees, unless each sees all


def runs_of(query_lengths: list[int], lengths: list[int], seen: Tensor | None = None) -> list[Run]:
    """`seen` [queries] is the number of its sequence's keys that each query sees. It never falls within a sequence."""
    limits = [()] * len(lengths) if seen is None else [tuple(each.tolist()) for each in seen.split(query_lengths)]
    shapes = (
        (queries, keys, limit if limit and limit[0] < keys else ())
        for queries, keys, limit in zip(query_lengths, lengths, limits, strict=True)
    )
    return [Run(len(list(same)), *shape) for shape, same in groupby(shapes)]


def attention_scores(query: Tensor, key: Tensor) -> Tensor:
    """Q Kᵀ / √d for [..., tokens, d] inputs."""
    return query * query.shape[-1] ** -0.5 @ key.mT


def _attend(query: Tensor, key: Tensor, value: Tensor, rate: float, causal: bool, seen: tuple[int, ...]) -> Tensor:
    """Tensors are [sequences, heads, tokens, d]."""
    if seen and not (rate or query.requires_grad or key.requires_grad):
        # Queries that see the same keys go together, which spares the masked half. Slices would slow a backward pass.
        counts = {end: len(list(same)) for end, same in groupby(seen)}
        groups = zip(query.split(list(counts.values()), 2), counts, strict=True)
        return torch.cat([_attend(part, key[:, :, :end], value[:, :, :end], 0, False, ()) for part, end in groups], 2)
    visible = torch.arange(key.shape[2]) < torch.tensor(seen)[:, None] if seen else None
    if not rate:
        return scaled_dot_product_attention(query, key, value, visible, is_causal=causal)
    scores = attention_scores(query, key)  # the fused kernel has no dropout
    if causal:
        scores = scores + scores.new_full(scores.shape[-2:], -torch.inf).triu_(1)
    if visible is not None:
        scores = scores + scores.new_zeros(visible.shape).masked_fill_(~visible, -torch.inf)
    return dropout(scores.softmax(-1), rate) @ value


def looped_attention(
    query: Tensor, key: Tensor, value: Tensor, runs: list[Run], rate: float, causal: bool = False
) -> Tensor:
    """Each sequence's queries attend to its own keys, with dropout at `rate`. Tensors are [tokens, heads, d]."""

    def by_run(packed: Tensor, lengths: list[int]) -> list[Tensor]:
        # Half-precision CPU kernels are compiled anew for each length, which costs far more than they save here.
        wide = packed.to(torch.promote_types(packed.dtype, torch.float32))
        parts = wide.split([run.sequences * length for run, length in zip(runs, lengths, strict=True)])
        return [
            part.unflatten(0, (run.sequences, length)).transpose(1, 2)
            for part, run, length in zip(parts, runs, lengths, strict=True)
        ]

    queries, keys = [run.queries for run in runs], [run.keys for run in runs]
    with torch.autocast("cpu", enabled=False):
        parts = zip(by_run(query, queries), by_run(key, keys), by_run(value, keys), runs, strict=True)
        mixed = [_attend(q, k, v, rate, causal, run.seen).transpose(1, 2).flatten(0, 1) for q, k, v, run in parts]
    return torch.cat(mixed).to(query.dtype)
