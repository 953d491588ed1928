"""Choose between the CPU path and the device path.

A CPU is fastest one sequence at a time. Any other device is fastest on the *device path*: the same few operators for
every batch, with no host-device synchronization.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

_forced = False


def takes_device_path(device: torch.device) -> bool:
    return _forced or device.type != "cpu" or torch.compiler.is_compiling()


@contextmanager
def forced_device_path() -> Iterator[None]:
    """Take the device path on a CPU too, in every thread, so that it can be tested without a GPU."""
    global _forced
    before, _forced = _forced, True
    try:
        yield
    finally:
        _forced = before
