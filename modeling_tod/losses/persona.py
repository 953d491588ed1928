"""Attention routing (Zheng et al. 2020, arXiv 1911.04700), and the paper's other equations, as pure functions."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from ..kernels.attention import attention_scores
from ..kernels.dropout import dropout
from ..kernels.token_loss import mean_or_zero

KeysAndValues = Sequence[Tensor]


class Routes(NamedTuple):
    """What each reply token may read, as [groups, 1, queries, keys] masks, and its α, as [groups, 1, queries, 1].

    The persona and the context are parts of one memory. `previous` is over the reply's own keys.
    """

    persona: Tensor
    context: Tensor
    previous: Tensor
    alpha: Tensor


def merge_routes(o_t: Tensor, o_c: Tensor, o_prev: Tensor, alpha: Tensor | float) -> Tensor:
    """O_merge = (α·O_T + (1 − α)·O_C + O_C + O_prev) / 3. The weights total 3 at every α."""
    return (alpha * o_t + (1 - alpha) * o_c + o_c + o_prev) / 3


def _only(scores: Tensor, allowed: Tensor) -> Tensor:
    # Not −inf: a row with nothing to read, such as an empty persona's, must stay finite. Its α is 0.
    return scores.where(allowed, torch.finfo(scores.dtype).min)


def separate_routing(query: Tensor, memory: KeysAndValues, own: KeysAndValues, routes: Routes, rate: float) -> Tensor:
    """The paper's three attentions, merged.

    `query` is [groups, heads, queries, d]. `memory` and `own` are keys and values, each [groups, heads, keys, d].
    """
    over_memory = attention_scores(query, memory[0])

    def route(scores: Tensor, allowed: Tensor, values: Tensor) -> Tensor:
        return dropout(_only(scores, allowed).softmax(-1), rate) @ values

    o_t, o_c = route(over_memory, routes.persona, memory[1]), route(over_memory, routes.context, memory[1])
    o_prev = route(attention_scores(query, own[0]), routes.previous, own[1])
    return merge_routes(o_t, o_c, o_prev, routes.alpha.to(o_t.dtype))


def joint_routing(
    query: Tensor, memory: KeysAndValues, own: KeysAndValues, routes: Routes, rate: float, gain: float
) -> Tensor:
    """One softmax over persona, context and reply, in which each persona key counts gain · √α times.

    The root keeps a typical predicted α near the context's weight, while α = 1 stays short of making replies recite.
    At α = 0 this is plain causal attention over the context and the reply. Shapes are as in `separate_routing`.
    """
    bias = (gain * routes.alpha.clamp(min=1e-12).sqrt()).log().to(query.dtype) * routes.persona
    over_memory = _only(attention_scores(query, memory[0]) + bias, routes.context | routes.persona & (routes.alpha > 0))
    over_own = _only(attention_scores(query, own[0]), routes.previous)
    weights = dropout(torch.cat([over_memory, over_own], -1).softmax(-1), rate)
    on_memory, on_own = weights.split([over_memory.shape[-1], over_own.shape[-1]], -1)
    return on_memory @ memory[1] + on_own @ own[1]


def predictor_loss(logits: Tensor, related: Tensor) -> Tensor:
    """L_W = mean of −[r·log α + (1 − r)·log(1 − α)], where α = sigmoid(logit)."""
    return mean_or_zero(binary_cross_entropy_with_logits(logits, related.to(logits.dtype), reduction="none"))


def weighted_mean(losses: Tensor, weights: Tensor) -> Tensor:
    """L_D and L_LM: the mean of −log P(token), with each token counted `weights` times. 0 when there is none."""
    return (losses * weights).sum() / weights.sum().clamp(min=1)
