"""Attention routing (Zheng et al. 2020, arXiv 1911.04700), and the paper's other equations, as pure functions."""

import math

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from ..kernels.routes import MASKED_SCORE, Route, attention


def merge_routes(o_t: Tensor, o_c: Tensor, o_prev: Tensor, alpha: Tensor | float, divisor: float = 3) -> Tensor:
    """O_merge = (α·O_T + (1 − α)·O_C + O_C + O_prev) / divisor. The weights total 3 at every α."""
    return (alpha * o_t + (1 - alpha) * o_c + o_c + o_prev) / divisor


def separate_routing(
    query: Tensor, routes: list[Route], alpha: Tensor, rate: float, divisor: float, gates: Tensor | None = None
) -> Tensor:
    """Merge the paper's three attentions. `routes` are the persona, the context and the reply so far.

    `gates` [2, heads] scale each head of O_T and of O_C.
    """
    o_t, o_c, o_prev = [attention(query, [route], rate) for route in routes]
    if gates is not None:
        o_t, o_c = (each * gate[:, None, None].to(each.dtype) for each, gate in zip((o_t, o_c), gates, strict=True))
    return merge_routes(o_t, o_c, o_prev, alpha.to(o_t.dtype), divisor)


def persona_boost(alpha: Tensor, gain: float, power: float) -> Tensor:
    """Return the bias of a persona key under joint routing, which makes it count gain · α^power times in the softmax.

    At α = 0 the persona is masked, which leaves plain causal attention over the context and the reply.
    """
    return (math.log(gain) + power * alpha.clamp(min=1e-12).log()).where(alpha > 0, MASKED_SCORE)


def weighted_mean(losses: Tensor, weights: Tensor) -> Tensor:
    """L_D and L_LM: the mean of −log P(token), with each token counted `weights` times. 0 when there is none."""
    return (losses * weights).sum() / weights.sum().clamp(min=1)


def predictor_loss(logits: Tensor, related: Tensor, has_persona: Tensor) -> Tensor:
    """L_W = mean of −[r·log α + (1 − r)·log(1 − α)] over the replies that have a persona, where α = sigmoid(logit)."""
    losses = binary_cross_entropy_with_logits(logits, related.to(logits.dtype), reduction="none")
    return weighted_mean(losses, has_persona)
