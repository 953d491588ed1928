import json
import os
import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import benchmarks


def test_every_benchmark_finds_what_it_imports():
    names = [
        each.name for each in pkgutil.walk_packages(benchmarks.__path__, "benchmarks.") if each.name.count(".") == 2
    ]
    assert len(names) > 20
    for name in names:
        import_module(name)


@pytest.mark.slow
def test_the_gpu_benchmark_runs_every_job_at_tiny_size(tmp_path):
    script = Path(__file__).parents[1] / "benchmarks/gpu.py"
    subprocess.run([sys.executable, script, "--tiny"], check=True, env=os.environ | {"TODKIT_RESULTS": str(tmp_path)})
    (result,) = tmp_path.rglob("*.json")
    (run,) = json.loads(result.read_text()).values()
    cases = run["metrics"]
    assert [name.split(",")[0] for name in cases] == ["pre-training", "turn-causal pre-training", "tracking", "persona"]
    assert all(case[side]["tokens_per_second"] > 0 for case in cases.values() for side in ("stock", "todkit"))
