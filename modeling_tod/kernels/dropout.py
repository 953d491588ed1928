"""Dropout that is cheap on a CPU, where torch draws one double per element on a single thread."""

import numpy as np
import torch
from torch import Tensor, nn

from .device import takes_device_path

_LEVELS = 2**16


def dropout(values: Tensor, probability: float) -> Tensor:
    """Zero elements with a probability and scale up the rest.

    On a CPU each element costs 16 bits of a fast generator, so the probability is rounded to a multiple of 2⁻¹⁶. The
    generator's seed comes from torch's, which keeps seeding, resuming and activation checkpointing exact.
    """
    if not probability:
        return values
    if takes_device_path(values.device):
        return nn.functional.dropout(values, probability)
    count, threshold = values.numel(), min(round(probability * _LEVELS), _LEVELS - 1)
    generator = np.random.SFC64(int(torch.randint(2**62, ())))
    draws = generator.random_raw((count + 3) // 4).view(np.uint16)[:count]
    keep = torch.from_numpy((draws >= threshold).view(np.uint8)).view(values.shape)
    return values * keep.to(values.dtype).mul_(_LEVELS / (_LEVELS - threshold))


class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p if self.training else 0.0)
