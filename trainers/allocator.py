"""Let each training step on a CPU reuse the memory of the one before, which the system would have to zero again."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from malloc.h

# In bf16, oneDNN and torch each keep the kernels of the last 1,024 shapes. Nearly every batch has new shapes, and their
# kernels fragment the heap by gigabytes. These variables are the only control, and are read at the first kernel's use.
for _name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(_name, "192")


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Serve all tensors from a heap that does not shrink, and shrink it at the end. Only glibc has these settings."""
    if platform.libc_ver()[0] != "glibc":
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
