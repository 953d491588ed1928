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
        wide = torch.promote_types(buffer.dtype, torch.float32)
        # The loss goes by way of the likeliest word, since the true one's probability may round to 0.
        behind = buffer.amax(1).to(wide) - buffer[rows, targets]
        likeliest = torch.softmax(buffer, 1, out=buffer).amax(1).to(wide)
        buffer[rows, targets] -= 1  # now softmax − one-hot, the gradient of the logits
        ctx.save_for_backward(features, weight, buffer)
        return behind - likeliest.log()

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: _Context, gradient: Tensor) -> tuple[Tensor | None, ...]:
        features, weight, buffer = ctx.saved_tensors
        scale = gradient[:, None].to(buffer.dtype)
        return (
            buffer @ weight * scale if ctx.needs_input_grad[0] else None,
            buffer.T @ (features * scale) if ctx.needs_input_grad[1] else None,
            scale[:, 0] @ buffer if ctx.needs_input_grad[2] else None,
            None,
        )


def token_losses(features: Tensor, weight: Tensor, bias: Tensor | None, targets: Tensor) -> Tensor:
    """Return −log softmax(features · weightᵀ + bias)[target], for each of [tokens] targets."""
    is_mixed = torch.is_autocast_enabled("cpu")
    if takes_device_path(features.device) or (features.itemsize < 4 and not is_mixed):
        logits = linear(features, weight, bias)  # the softmax must not be in half precision
        return cross_entropy(logits.to(torch.promote_types(logits.dtype, torch.float32)), targets, reduction="none")
    if is_mixed:  # the backward pass runs outside autocast
        features, weight = (each.to(torch.get_autocast_dtype("cpu")) for each in (features, weight))
    return _LinearCrossEntropy.apply(features, weight, bias, targets)


def mean_or_zero(losses: Tensor) -> Tensor:
    """Return the mean, or 0 with a gradient of 0 when there is nothing to average."""
    return losses.sum() / torch.sym_max(losses.shape[0], 1)
