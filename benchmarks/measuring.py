"""What the benchmarks share: fresh processes, peak memory, and this machine's matrix-multiply rate."""

import multiprocessing
import os
import platform
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import torch

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def in_fresh_process(function: Callable[..., Any], *args: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def now() -> float:
    if DEVICE.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def limits_on_cpu_time() -> AbstractContextManager[object]:
    """On one thread `--max_minutes` counts CPU time, so that other work on the machine shortens no run."""
    if DEVICE.type != "cpu" or torch.get_num_threads() > 1:
        return nullcontext()
    return patch("todkit.trainers.callbacks.time", SimpleNamespace(monotonic=time.process_time))


def peak_megabytes() -> float:
    """The most memory that this process has held: on the GPU if there is one, else resident, libraries included."""
    if DEVICE.type == "cuda":
        return torch.cuda.max_memory_allocated() / 2**20
    status = Path("/proc/self/status")
    if status.exists():  # on Linux, getrusage would carry over the parent's peak
        return next(int(line.split()[1]) for line in status.read_text().splitlines() if "VmHWM" in line) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def matmul_gflops(size: int = 2048, repeats: int = 10) -> float:
    """The best rate of a large float32 matrix product."""
    left, right, result = torch.randn(3, size, size, device=DEVICE)
    seconds = []
    for _ in range(repeats):
        start = now()
        torch.mm(left, right, out=result)
        seconds.append(now() - start)
    return 2 * size**3 / min(seconds) / 1e9


def hardware() -> str:
    if DEVICE.type == "cuda":
        return torch.cuda.get_device_name()
    info = Path("/proc/cpuinfo")
    names = [line for line in info.read_text().splitlines() if line.startswith("model name")] if info.exists() else []
    threads = torch.get_num_threads()
    return f"{names[0].split(':')[1].strip() if names else platform.machine()}, {threads} thread{'s' * (threads > 1)}"


def corpus_path(relative: str) -> str:
    """A corpus in the folder that TODKIT_DATA names."""
    path = Path(os.environ.get("TODKIT_DATA", "data"), relative)
    if not path.exists():
        sys.exit(f"{path} is missing. Set TODKIT_DATA to the folder that holds {relative}, or pass --data.")
    return str(path)
