"""Attention over several padded sets of keys at once."""

from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from .attention import attention_scores
from .device import takes_device_path
from .dropout import dropout

# Added to a hidden key's score. A row with nothing to read, such as an empty persona's, stays finite in float16 too.
HIDDEN = -2e4


class Route(NamedTuple):
    keys: Tensor  # [contexts, heads, keys, d]
    values: Tensor  # [contexts, heads, keys, d]
    bias: Tensor  # [contexts, 1, queries, keys]: 0 or `HIDDEN`


def attention(query: Tensor, routes: list[Route], rate: float) -> Tensor:
    """One softmax over the keys of all `routes`, with dropout at `rate`. `query` is [contexts, heads, queries, d]."""
    if takes_device_path(query.device):
        keys, values, biases = zip(*routes, strict=True)
        return scaled_dot_product_attention(query, torch.cat(keys, 2), torch.cat(values, 2), torch.cat(biases, 3), rate)
    # A CPU's fused kernel has no dropout and no gradient for a bias, and joining keys would slow each decoding step.
    scores = torch.cat([attention_scores(query, route.keys) + route.bias for route in routes], 3)
    weights = dropout(scores.softmax(3), rate).split([route.keys.shape[2] for route in routes], 3)
    return reduce(torch.add, (each @ route.values for each, route in zip(weights, routes, strict=True)))
