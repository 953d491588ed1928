import platform
import resource

import pytest
import torch

from todkit.trainers.allocator import reusing_memory


def page_faults_of_a_large_tensor():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    torch.ones(2**25)
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc has the settings")
def test_freed_memory_is_reused_during_a_run_and_given_back_after_it():
    with reusing_memory():
        reused = min(page_faults_of_a_large_tensor() for _ in range(12))
    assert page_faults_of_a_large_tensor() > 10 * (reused + 1)
