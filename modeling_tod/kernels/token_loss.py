"""Cross-entropy over a vocabulary, holding one [tokens, vocabulary] buffer where autograd would make four."""

from typing import Protocol

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, linear

from .device import takes_device_path

IGNORE = -100


class _Context(Protocol):
    saved_tensors: tuple[Tensor, ...]
    needs_input_grad: tuple[bool, ...]

    def save_for_backward(self, *tensors: Tensor) -> None: ...


class _LinearCrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(ctx: _Context, features: Tensor, weight: Tensor, bias: Tensor | None, targets: Tensor) -> Tensor:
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
    def backward(ctx: _Context, gradient: Tensor) -> tuple[Tensor | None, ...]:
        features, weight, buffer, totals = ctx.saved_tensors
        scale = (gradient / totals)[:, None]
        return (
            buffer @ weight * scale if ctx.needs_input_grad[0] else None,
            buffer.T @ (features * scale) if ctx.needs_input_grad[1] else None,
            scale[:, 0] @ buffer if ctx.needs_input_grad[2] else None,
            None,
        )


def token_losses(features: Tensor, weight: Tensor, bias: Tensor | None, targets: Tensor) -> Tensor:
    """Return −log softmax(features · weightᵀ + bias)[target], for each of [tokens] targets."""
    if takes_device_path(features.device) or features.itemsize < 4 or torch.is_autocast_enabled("cpu"):
        logits = linear(features, weight, bias)  # the softmax must not be in half precision
        return cross_entropy(logits.to(torch.promote_types(logits.dtype, torch.float32)), targets, reduction="none")
    return _LinearCrossEntropy.apply(features, weight, bias, targets)


def mean_or_zero(losses: Tensor) -> Tensor:
    """Return the mean, or 0 with a gradient of 0 when there is nothing to average."""
    return losses.sum() / torch.sym_max(losses.shape[0], 1)
