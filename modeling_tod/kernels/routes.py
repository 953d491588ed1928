"""Attention over several padded sets of keys at once."""

from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from .device import takes_device_path
from .dropout import dropout

# Added to a hidden key's score. A row with nothing to read, such as an empty persona's, stays finite in float16 too.
HIDDEN = -2e4


class Route(NamedTuple):
    keys: Tensor  # [contexts, key heads, keys, d]
    values: Tensor  # [contexts, key heads, keys, d]
    bias: Tensor  # [contexts, 1, queries, keys]: 0 or `HIDDEN`


def widened(keys: Tensor, heads: int) -> Tensor:
    """Keys or values whose second axis is their heads, with one for each head of the queries."""
    return keys if keys.shape[1] == heads else keys.repeat_interleave(heads // keys.shape[1], 1)


def _fused(query: Tensor, routes: list[Route], rate: float, dtype: torch.dtype) -> Tensor:
    keys, values, biases = zip(*routes, strict=True)
    key, value = (widened(torch.cat(each, 2).to(dtype), query.shape[1]) for each in (keys, values))
    return scaled_dot_product_attention(query.to(dtype), key, value, torch.cat(biases, 3).to(dtype), rate).to(
        query.dtype
    )


def attention(query: Tensor, routes: list[Route], rate: float) -> Tensor:
    """One softmax over the keys of all `routes`, with dropout at `rate`. `query` is [contexts, heads, queries, d]."""
    if takes_device_path(query.device):
        return _fused(query, routes, rate, query.dtype)
    # A CPU's fused kernel has no dropout and no gradient for a bias, and joining keys would slow each decoding step.
    if not (rate or routes[0].bias.requires_grad or query.shape[2] == 1):
        with torch.autocast("cpu", enabled=False):  # half-precision kernels are compiled anew for each length
            return _fused(query, routes, rate, torch.promote_types(query.dtype, torch.float32))
    # Heads that share their keys go through as further queries.
    shared = (query * query.shape[3] ** -0.5).reshape(len(query), routes[0].keys.shape[1], -1, query.shape[3])
    scores = torch.cat([(shared @ route.keys.mT).view(*query.shape[:3], -1) + route.bias for route in routes], 3)
    weights = (
        dropout(scores.softmax(3), rate).view(*shared.shape[:3], -1).split([each.keys.shape[2] for each in routes], 3)
    )
    return reduce(torch.add, (each @ route.values for each, route in zip(weights, routes, strict=True))).view_as(query)
