"""Weight interpolation against forgetting."""

import hashlib
from collections.abc import Mapping

import torch
from torch import Tensor, nn


def weights_of(module: nn.Module) -> dict[str, Tensor]:
    return {name: each.detach().to("cpu", copy=True) for name, each in module.state_dict().items()}


def digest_of(weight: Tensor) -> str:
    return hashlib.sha256(weight.detach().float().cpu().numpy().tobytes()).hexdigest()[:12]


@torch.no_grad()
def blend(module: nn.Module, start: Mapping[str, Tensor], share: float) -> None:
    """θ ← (1 − share)·θ + share·θ_start"""
    for name, weight in module.named_parameters():
        weight.lerp_(start[name].to(weight), share)
