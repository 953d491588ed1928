"""Every figure starts as an entry in a JSON file of `results/`, with what is needed to run it again.

A result is named `table/run`. Each table has one file, which holds its runs by name.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from filelock import FileLock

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
    typed = " ".join(_without_folder(sys.argv[1:] if words is None else words))
    return "-".join([name, *re.findall(r"[\w.]+", typed)])[:200]


def _without_folder(words: list[str]) -> list[str]:
    """Where a run kept its model is nobody else's business."""
    return [word for before, word in pairwise(["", *words]) if "--output_dir" not in (before, word.partition("=")[0])]


def runs_of(table: str) -> dict[str, dict[str, Any]]:
    path = RESULTS / f"{table}.json"
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


def record(
    name: str,
    metrics: dict[str, Any],
    seed: int | Sequence[int],
    hardware: str,
    minutes: float,
    words: list[str] | None = None,
) -> None:
    """Write one run's result, and print it. `words` replaces the script's own arguments in the recorded command."""
    module = sys.modules["__main__"].__spec__
    script = ["-m", module.name] if module else [f"benchmarks/{Path(sys.argv[0]).name}"]
    result = {
        "command": shlex.join(["python", *script, *_without_folder(sys.argv[1:] if words is None else words)]),
        "commit": COMMIT,
        "seed": seed,
        "hardware": hardware,
        "minutes": round(minutes, 2),
        "metrics": metrics,
    }
    table, _, run = name.partition("/")
    RESULTS.mkdir(parents=True, exist_ok=True)
    with FileLock(RESULTS / ".lock"):  # several scripts may run at once
        lines = (
            f"{json.dumps(key)}: {json.dumps(each)}" for key, each in sorted((runs_of(table) | {run: result}).items())
        )
        partial = RESULTS / f"{table}.partial"
        partial.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
        partial.replace(partial.with_suffix(".json"))
    print(json.dumps(result), flush=True)
