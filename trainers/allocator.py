"""Let each training step on a CPU reuse the memory of the one before, which the system would have to zero again."""

import ctypes
import os
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager

from transformers import TrainerCallback

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from malloc.h
_HAS_GLIBC = platform.libc_ver()[0] == "glibc"
_SECONDS_BETWEEN_TRIMS = 20

# In bf16, oneDNN and torch each keep the kernels of the last 1,024 shapes. Nearly every batch has new shapes, and their
# kernels fragment the heap by gigabytes. These variables are the only control, and are read at the first kernel's use.
for _name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(_name, "192")


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Serve all tensors from a heap that does not shrink, and shrink it at the end. Only glibc has these settings."""
    if not _HAS_GLIBC:
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_MAX, 0)
    libc.mallopt(_M_TRIM_THRESHOLD, -1)
    try:
        yield
    finally:
        libc.mallopt(_M_MMAP_MAX, 2**16)  # the default
        libc.mallopt(_M_TRIM_THRESHOLD, 2**26)  # where the default settles in a program with large arrays
        libc.malloc_trim(0)


class TrimHeap(TrainerCallback):
    """Hands free pages back now and then. Each batch lies differently in the heap, so those in memory would add up."""

    def __init__(self) -> None:
        self._last = time.monotonic()

    def on_step_end(self, *_: object, **__: object) -> None:
        if _HAS_GLIBC and time.monotonic() - self._last >= _SECONDS_BETWEEN_TRIMS:
            ctypes.CDLL(None).malloc_trim(0)
            self._last = time.monotonic()
