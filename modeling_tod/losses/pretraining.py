"""The two pre-training losses of TOD-BERT (Wu et al. 2020, arXiv 2004.06871), and our third, as pure functions."""

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, cross_entropy, normalize

from ..kernels.token_loss import mean_or_zero, token_losses


def mlm_loss(features: Tensor, weight: Tensor, bias: Tensor | None, targets: Tensor) -> Tensor:
    """L_mlm = mean over the masked tokens m of −log P(x_m), and 0 when no token is masked.

    `features` is [masked, hidden], and `weight` and `bias` project it onto the vocabulary.
    """
    return mean_or_zero(token_losses(features, weight, bias, targets))


def similarity_scores(contexts: Tensor, responses: Tensor, similarity: str = "dot", temperature: float = 1) -> Tensor:
    """Return C Rᵀ, or for `"cosine"` the same on unit vectors over the temperature. It is never in half precision."""
    dtype = torch.promote_types(contexts.dtype, torch.float32)
    contexts, responses = contexts.to(dtype), responses.to(dtype)
    with torch.autocast("cpu" if contexts.is_meta else contexts.device.type, enabled=False):
        if similarity == "cosine":
            return normalize(contexts) @ normalize(responses).T / temperature
        return contexts @ responses.T


def rcl_loss(scores: Tensor, symmetric: bool = False, response_groups: Tensor | None = None) -> Tensor:
    """L_rcl = mean over i of −log M_ii, where M = softmax(scores).

    Args:
        scores: [contexts, responses]. Response i answers context i, and further columns are extra negatives.
        symmetric: Average with the same loss down the columns, which ranks contexts for each true response.
        response_groups: [responses] numbers that are equal for equal responses, which then are not negatives.
    """
    count, columns = scores.shape[0], torch.arange(scores.shape[1], device=scores.device)
    truth = columns[:count]
    if response_groups is not None:
        equal = response_groups[:count, None] == response_groups
        scores = scores.masked_fill(equal & (truth[:, None] != columns), -torch.inf)
    loss = cross_entropy(scores, truth)
    return (loss + cross_entropy(scores[:, :count].T, truth)) / 2 if symmetric else loss


def anchor_loss(vectors: Tensor, anchors: Tensor) -> Tensor:
    """Return the mean of 1 − cos between each utterance's vector and the backbone's. This loss is not in the paper."""
    return mean_or_zero(1 - cosine_similarity(vectors.float(), anchors.float()))
