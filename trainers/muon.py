"""Muon steps (Jordan et al. 2024) for a model's weight matrices, beside the stock optimizer's steps for the rest.

A gradient has a few strong directions and many weak ones. Muon moves about as far along each, and so learns more from
a large batch. `torch.optim.Muon` computes in bf16, which is very slow on most CPUs, and takes matrices only.
"""

from collections import defaultdict

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from .parameter_groups import split_param_group

_MOMENTUM = 0.8
_ADAM_UPDATE_RMS = 0.2  # the root mean square of an AdamW step at rate 1, which Muon's is scaled to
# Each maps a singular value s to a·s + b·s³ + c·s⁵ (Amsel et al. 2025, arXiv 2505.16932).
_NEWTON_SCHULZ_COEFFICIENTS = (
    (8.2872, -23.5959, 17.3004),
    (4.1071, -2.9478, 0.5448),
    (3.9487, -2.9089, 0.5518),
    (3.3184, -2.4885, 0.5100),
)


def orthogonalize(matrices: Tensor) -> Tensor:
    """Move all but the tiniest singular values of each of [count, rows, columns] to 1 ± 0.6, by Newton-Schulz steps."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalize(matrices.mT).mT
    # The polynomials shoot up just past 1, which a rounded norm would let a lone singular value reach.
    matrices = matrices / (1.01 * torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-7)
    for a, b, c in _NEWTON_SCHULZ_COEFFICIENTS:
        square = matrices @ matrices.mT
        matrices = matrices.baddbmm(square.baddbmm(square, square, beta=b, alpha=c), matrices, beta=a)
    return matrices


def use_muon(optimizer: Optimizer, layers: nn.Module, factor: float, learning_rate: float) -> None:
    """Make the matrices of these layers take Muon steps, at `factor` times the rate."""
    matrices = (each for each in layers.parameters() if each.ndim == 2)
    split_param_group(optimizer, matrices, lr=factor * learning_rate, muon=factor)
    optimizer.register_step_pre_hook(step_matrices)


def factor_of(optimizer: Optimizer | None) -> float:
    """Return the `muon_factor` that an optimizer was made with."""
    return max(group.get("muon", 0.0) for group in optimizer.param_groups) if optimizer else 0.0


@torch.no_grad()
def step_matrices(optimizer: Optimizer, *_: object) -> None:
    """Before an optimizer's step, move the groups marked `muon` and take their gradients away."""
    overflowed = bool(getattr(optimizer, "found_inf", None))  # under fp16; a fused optimizer then skips its own step
    for group in (each for each in optimizer.param_groups if each.get("muon")):
        by_shape: dict[torch.Size, list[tuple[nn.Parameter, Tensor]]] = defaultdict(list)
        for weight in (each for each in group["params"] if each.grad is not None):
            gradient, weight.grad = weight.grad, None
            if overflowed:
                continue
            if "momentum" not in (state := optimizer.state[weight]):  # Adam loads no state that lacks a step
                state.update(momentum=torch.zeros_like(weight), step=torch.zeros(()))
            momentum = state["momentum"].lerp_(gradient, 1 - _MOMENTUM)
            by_shape[weight.shape].append((weight, gradient.lerp(momentum, _MOMENTUM).float()))
        for shape, pairs in by_shape.items():
            weights, directions = zip(*pairs, strict=True)
            for weight, direction in zip(weights, orthogonalize(torch.stack(directions)), strict=True):
                weight.mul_(1 - group["lr"] * group.get("weight_decay", 0))
                weight.sub_(direction * (group["lr"] * _ADAM_UPDATE_RMS * max(shape) ** 0.5))
