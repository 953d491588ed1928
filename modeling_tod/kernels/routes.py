"""Attention over several padded sets of keys at once."""

from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from .device import takes_device_path
from .dropout import dropout

# Added to a masked key's score. A fully masked row, such as an empty persona's, stays finite in float16 too.
MASKED_SCORE = -2e4


class Route(NamedTuple):
    keys: Tensor  # [contexts, key heads, keys, d]
    values: Tensor  # [contexts, key heads, keys, d]
    bias: Tensor  # [contexts, 1, queries, keys]: 0 or `MASKED_SCORE`


def repeat_kv(keys: Tensor, heads: int) -> Tensor:
    """Repeat grouped keys or values along their second axis, to one for each query head."""
    return keys if keys.shape[1] == heads else keys.repeat_interleave(heads // keys.shape[1], 1)


def _fused_attention(query: Tensor, routes: list[Route], rate: float, dtype: torch.dtype) -> Tensor:
    keys, values, biases = zip(*routes, strict=True)
    key, value = (repeat_kv(torch.cat(each, 2).to(dtype), query.shape[1]) for each in (keys, values))
    mixed = scaled_dot_product_attention(query.to(dtype), key, value, torch.cat(biases, 3).to(dtype), rate)
    return mixed.to(query.dtype)


def attention(query: Tensor, routes: list[Route], rate: float) -> Tensor:
    """Attend to all routes' keys in one softmax, with dropout at `rate`. `query` is [contexts, heads, queries, d]."""
    if takes_device_path(query.device):
        return _fused_attention(query, routes, rate, query.dtype)
    # A CPU's fused kernel has no dropout and no gradient for a bias, and joining keys would slow each decoding step.
    if not (rate or routes[0].bias.requires_grad or query.shape[2] == 1):
        with torch.autocast("cpu", enabled=False):  # half-precision kernels are compiled anew for each length
            return _fused_attention(query, routes, rate, torch.promote_types(query.dtype, torch.float32))
    # Query heads that share a key head are folded into the query axis.
    shared = (query * query.shape[3] ** -0.5).reshape(len(query), routes[0].keys.shape[1], -1, query.shape[3])
    scores = torch.cat([(shared @ route.keys.mT).view(*query.shape[:3], -1) + route.bias for route in routes], 3)
    weights = dropout(scores.softmax(3), rate).view(*shared.shape[:3], -1)
    parts = weights.split([route.keys.shape[2] for route in routes], 3)
    return reduce(torch.add, (part @ route.values for part, route in zip(parts, routes, strict=True))).view_as(query)
