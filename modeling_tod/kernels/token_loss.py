"""Cross-entropy over a vocabulary, holding one [tokens, vocabulary] buffer where autograd would make four."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, linear

IGNORE = -100


class _LinearCrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, weight: Tensor, bias: Tensor | None, targets: Tensor) -> Tensor:
        rows = torch.arange(len(targets), device=targets.device)
        buffer = linear(features, weight, bias)
        buffer -= buffer.amax(1, keepdim=True)
        true_logits = buffer[rows, targets]
        totals = buffer.exp_().sum(1)
        buffer[rows, targets] -= totals  # now totals · (softmax − one-hot), the gradient up to each row's scale
        ctx.save_for_backward(features, weight, buffer, totals)
        return totals.log() - true_logits

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        features, weight, buffer, totals = ctx.saved_tensors
        scale = (gradient / totals)[:, None]
        return (
            buffer @ weight * scale if ctx.needs_input_grad[0] else None,
            buffer.T @ (features * scale) if ctx.needs_input_grad[1] else None,
            scale[:, 0] @ buffer if ctx.needs_input_grad[2] else None,
            None,
        )


def token_losses(features: Tensor, weight: Tensor, bias: Tensor | None, targets: Tensor) -> Tensor:
    """−log softmax(features · weightᵀ + bias)[target], for each of [tokens] targets."""
    if features.dtype in (torch.float16, torch.bfloat16) or torch.is_autocast_enabled(features.device.type):
        return cross_entropy(linear(features, weight, bias).float(), targets, reduction="none")
    return _LinearCrossEntropy.apply(features, weight, bias, targets)


def mean_or_zero(losses: Tensor) -> Tensor:
    """The mean, or 0 with a gradient of 0 when there is nothing to average."""
    return losses.sum() / max(len(losses), 1)
