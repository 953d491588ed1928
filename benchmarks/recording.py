"""Every figure starts as a small JSON file in `results/`, with what is needed to run it again."""

import json
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
RESULTS = Path(os.environ.get("TODKIT_RESULTS", ROOT / "benchmarks" / "results"))


def _commit() -> str:
    """The commit that is running, marked if tracked code differs from it."""

    def git(*words: str) -> str:
        return subprocess.run(["git", "-C", ROOT, *words], capture_output=True, text=True, check=True).stdout.strip()

    try:
        changed = git("status", "--porcelain", "--untracked-files=no", "--", "*.py")
        return git("rev-parse", "--short", "HEAD") + (" with changes" if changed else "")
    except (OSError, subprocess.CalledProcessError):
        return "unknown"


COMMIT = _commit()  # read at the start, as a long run may outlast the checkout's state
_START = time.monotonic()


def minutes_so_far() -> float:
    return (time.monotonic() - _START) / 60


def named_by_arguments(name: str, words: list[str] | None = None) -> str:
    """A result's name with the script's arguments, so that a run with other flags does not replace it."""
    return "-".join([name, *re.findall(r"[\w.]+", " ".join(sys.argv[1:] if words is None else words))])[:200]


def path_of(name: str) -> Path:
    return RESULTS / f"{name}.json"


def record(
    name: str, metrics: dict[str, Any], seed: int, hardware: str, minutes: float, words: list[str] | None = None
) -> None:
    """Write one run's result, and print it. `words` replaces the script's own arguments in the recorded command."""
    script = f"benchmarks/{Path(sys.argv[0]).name}"
    result = {
        "command": shlex.join(["python", script, *(sys.argv[1:] if words is None else words)]),
        "commit": COMMIT,
        "seed": seed,
        "hardware": hardware,
        "minutes": round(minutes, 2),
        "metrics": metrics,
    }
    path = path_of(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps(result, indent=1) + "\n", encoding="utf-8")
    partial.replace(path)
    print(json.dumps(result), flush=True)
