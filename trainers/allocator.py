"""Keep the C library from handing a step's memory back to the system, which would have to zero it for the next."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from malloc.h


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
