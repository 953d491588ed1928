"""Attention routing (Zheng et al. 2020, arXiv 1911.04700), and the paper's other equations, as pure functions."""

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from ..kernels.routes import HIDDEN, Route, attention


def merge_routes(o_t: Tensor, o_c: Tensor, o_prev: Tensor, alpha: Tensor | float) -> Tensor:
    """O_merge = (α·O_T + (1 − α)·O_C + O_C + O_prev) / 3. The weights total 3 at every α."""
    return (alpha * o_t + (1 - alpha) * o_c + o_c + o_prev) / 3


def separate_routing(query: Tensor, routes: list[Route], alpha: Tensor, rate: float) -> Tensor:
    """The paper's three attentions, merged. `routes` are the persona, the context and the reply so far."""
    o_t, o_c, o_prev = [attention(query, [route], rate) for route in routes]
    return merge_routes(o_t, o_c, o_prev, alpha.to(o_t.dtype))


def joint_routing(query: Tensor, routes: list[Route], alpha: Tensor, rate: float, gain: float) -> Tensor:
    """One softmax over persona, context and reply, in which each persona key counts gain · √α times.

    The root keeps a typical predicted α near the context's weight, while α = 1 stays short of making replies recite.
    At α = 0 this is plain causal attention over the context and the reply.
    """
    (keys, values, bias), *others = routes
    boost = (gain * alpha.clamp(min=1e-12).sqrt()).log().where(alpha > 0, HIDDEN).to(bias.dtype)
    return attention(query, [Route(keys, values, bias + boost), *others], rate)


def weighted_mean(losses: Tensor, weights: Tensor) -> Tensor:
    """L_D and L_LM: the mean of −log P(token), with each token counted `weights` times. 0 when there is none."""
    return (losses * weights).sum() / weights.sum().clamp(min=1)


def predictor_loss(logits: Tensor, related: Tensor, has_persona: Tensor) -> Tensor:
    """L_W = mean of −[r·log α + (1 − r)·log(1 − α)] over the replies that have a persona, where α = sigmoid(logit)."""
    losses = binary_cross_entropy_with_logits(logits, related.to(logits.dtype), reduction="none")
    return weighted_mean(losses, has_persona)
