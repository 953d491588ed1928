"""CPU attention over packed sequences. It runs one sequence at a time, so that the scores stay in the cache."""

from itertools import groupby
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from .dropout import dropout


class Run(NamedTuple):
    """Consecutive sequences of the same shape, which share one attention call."""

    sequences: int
    queries: int
    keys: int
    key_counts: tuple[int, ...] = ()  # how many keys each query attends to; empty if all


def group_runs(query_lengths: list[int], lengths: list[int], key_counts: Tensor | None = None) -> list[Run]:
    """Group sequences by shape. `key_counts` [queries] is as in `Run`, and never decreases within a sequence."""
    limits = [()] * len(lengths) if key_counts is None else [tuple(n.tolist()) for n in key_counts.split(query_lengths)]
    shapes = (
        (queries, keys, limit if limit and limit[0] < keys else ())
        for queries, keys, limit in zip(query_lengths, lengths, limits, strict=True)
    )
    return [Run(len(list(same)), *shape) for shape, same in groupby(shapes)]


def _attend(
    query: Tensor, key: Tensor, value: Tensor, rate: float, causal: bool, key_counts: tuple[int, ...]
) -> Tensor:
    """Compute attention for [sequences, heads, tokens, d] tensors."""
    if key_counts and not (rate or query.requires_grad or key.requires_grad):
        # Group queries by their key count, to skip the masked half. The slices would slow a backward pass.
        counts = {end: len(list(same)) for end, same in groupby(key_counts)}
        groups = zip(query.split(list(counts.values()), 2), counts, strict=True)
        return torch.cat([_attend(part, key[:, :, :end], value[:, :, :end], 0, False, ()) for part, end in groups], 2)
    visible = torch.arange(key.shape[2]) < torch.tensor(key_counts)[:, None] if key_counts else None
    if not rate:
        return scaled_dot_product_attention(query, key, value, visible, is_causal=causal)
    scores = query * query.shape[-1] ** -0.5 @ key.mT  # the fused kernel has no dropout
    if causal:
        scores = scores + scores.new_full(scores.shape[-2:], -torch.inf).triu_(1)
    if visible is not None:
        scores = scores + scores.new_zeros(visible.shape).masked_fill_(~visible, -torch.inf)
    return dropout(scores.softmax(-1), rate) @ value


def looped_attention(
    query: Tensor, key: Tensor, value: Tensor, runs: list[Run], rate: float, causal: bool = False
) -> Tensor:
    """Compute attention within each sequence, with dropout at `rate`. Tensors are [tokens, heads, d]."""
    is_float32 = query.dtype == key.dtype == value.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    if is_float32 and len(runs) == 1 and runs[0].sequences == 1:  # one live answer, for which splitting costs most
        query, key, value = (each.transpose(0, 1)[None] for each in (query, key, value))
        return _attend(query, key, value, rate, causal, runs[0].key_counts)[0].transpose(0, 1)

    def split_runs(packed: Tensor, lengths: list[int]) -> list[Tensor]:
        # Half-precision CPU kernels are compiled anew for each length, which costs far more than they save here.
        wide = packed.to(torch.promote_types(packed.dtype, torch.float32))
        parts = wide.split([run.sequences * length for run, length in zip(runs, lengths, strict=True)])
        return [
            part.unflatten(0, (run.sequences, length)).transpose(1, 2)
            for part, run, length in zip(parts, runs, lengths, strict=True)
        ]

    queries, keys = [run.queries for run in runs], [run.keys for run in runs]
    with torch.autocast("cpu", enabled=False):
        parts = zip(split_runs(query, queries), split_runs(key, keys), split_runs(value, keys), runs, strict=True)
        out = [_attend(q, k, v, rate, causal, run.key_counts).transpose(1, 2).flatten(0, 1) for q, k, v, run in parts]
    return torch.cat(out).to(query.dtype)
