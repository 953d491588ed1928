"""Give some of an optimizer's weights settings of their own."""

from collections.abc import Iterable

from torch import nn
from torch.optim import Optimizer


def set_apart(optimizer: Optimizer, weights: Iterable[nn.Parameter], **settings: float) -> None:
    """Move these weights into groups of their own, which differ from those that they leave by `settings`."""
    chosen = set(weights)
    for group in list(optimizer.param_groups):
        if moved := [each for each in group["params"] if each in chosen]:
            group["params"] = [each for each in group["params"] if each not in chosen]
            optimizer.add_param_group(group | settings | {"params": moved})
