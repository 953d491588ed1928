"""What the processes of a run add up together: each loss as an exact mean over a step, and between two log lines."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from typing import TypeVar

import torch.distributed as dist
from torch import Tensor

from ..errors import UsageError

Result = TypeVar("Result")


@cache
def _host_group(world: dist.ProcessGroup) -> dist.ProcessGroup:
    return dist.new_group(backend="gloo")


def all_gather(value: Result) -> list[Result]:
    """Return every process's value. They travel between the hosts, so that nothing waits for a GPU."""
    values = [value] * (dist.get_world_size() if dist.is_available() and dist.is_initialized() else 1)
    if len(values) > 1:
        dist.all_gather_object(values, value, _host_group(dist.group.WORLD))
    return values


def step_totals(counts: Iterable[Mapping[str, int]]) -> dict[str, float]:
    """Return each loss's number of terms in the batches of a step, as a mean over processes."""
    totals: Counter[str] = Counter()
    everyone = all_gather(list(counts))
    for own in everyone:
        for batch in own:
            totals.update(batch)
    return {name: total / len(everyone) for name, total in totals.items()}


def loss_shares(
    means: Mapping[str, Tensor], counts: Mapping[str, int], totals: Mapping[str, float]
) -> dict[str, Tensor]:
    """Return a batch's share of each loss, so that the batches of a step add up to the loss's mean."""
    return {name: means[name] * (count and count / totals[name]) for name, count in counts.items()}


class LossSums:
    """Adds up on the device. Only `means` waits for it."""

    def __init__(self) -> None:
        self.sums: dict[str, Tensor] = {}
        self.steps = 0

    def add(self, shares: Mapping[str, Tensor]) -> None:
        self.sums = {name: self.sums.get(name, 0) + share.detach() for name, share in shares.items()}

    def means(self, step: int) -> dict[str, float]:
        """Return each loss's mean over steps and processes. If one is not finite, all processes stop together."""
        everyone = all_gather({name: total.item() for name, total in self.sums.items()})
        names = dict.fromkeys(name for own in everyone for name in own)  # a head may be in one process's batch alone
        means = {name: sum(own.get(name, 0) for own in everyone) / len(everyone) / max(self.steps, 1) for name in names}
        if not math.isfinite(loss := sum(means.values())):
            raise UsageError(f"The loss is {loss} at step {step}. Lower learning_rate.")
        return means
