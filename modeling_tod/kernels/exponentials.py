"""Exponentials by way of base 2. Torch takes a CPU's `exp` from MKL, where it is ten times slower on AMD's."""

import math

from torch import Tensor

from .device import takes_device_path


def exp(values: Tensor) -> Tensor:
    return values.exp() if takes_device_path(values.device) else (values * math.log2(math.e)).exp2()


def logsumexp(values: Tensor, dim: int) -> Tensor:
    """Return `values.logsumexp(dim)`, for finite values."""
    if takes_device_path(values.device):
        return values.logsumexp(dim)
    largest = values.detach().amax(dim, keepdim=True)
    return exp(values - largest).sum(dim).log() + largest.squeeze(dim)
