import platform
import resource
from pathlib import Path

import pytest
import torch

from todkit.trainers.allocator import TrimHeap, reusing_memory

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc has the settings")


def page_faults_of_a_large_tensor():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    torch.ones(2**25)
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before


def test_freed_memory_is_reused_during_a_run_and_given_back_after_it():
    with reusing_memory():
        reused = min(page_faults_of_a_large_tensor() for _ in range(12))
    assert page_faults_of_a_large_tensor() > 10 * (reused + 1)


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


@pytest.mark.parametrize(("interval", "is_due"), [(0, True), (3600, False)])
def test_a_long_run_gives_free_pages_back_now_and_then(monkeypatch, interval, is_due):
    monkeypatch.setattr("todkit.trainers.allocator._SECONDS_BETWEEN_TRIMS", interval)
    with reusing_memory():
        torch.ones(2**25)  # 128 MB
        before = resident_megabytes()
        TrimHeap().on_step_end()
        assert (before - resident_megabytes() > 100) == is_due
