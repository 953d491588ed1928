"""Read recorded results, and lay them out as tables."""

from collections.abc import Iterable
from fnmatch import fnmatch
from statistics import mean, stdev
from typing import Any

from benchmarks.recording import RESULTS, runs_of

Result = dict[str, Any]
Rows = Iterable[Iterable[object]]


def results(pattern: str) -> list[Result]:
    """The results that match `table/run`, where the run's name may hold `*` and `?`."""
    table, _, runs = pattern.partition("/")
    if not (found := [result for name, result in runs_of(table).items() if fnmatch(name, runs)]):
        raise SystemExit(f"No result in {RESULTS} matches {pattern}.")
    return found


def metrics(name: str) -> dict[str, Any]:
    (result,) = results(name)
    return result["metrics"]


def values(pattern: str, *keys: str) -> list[float]:
    """One metric from each matching result."""
    found = [result["metrics"] for result in results(pattern)]
    for key in keys:
        found = [each[key] for each in found]
    return found


def with_spread(numbers: list[float]) -> str:
    return f"{mean(numbers):.1f}" + (f" ± {stdev(numbers):.1f}" if len(numbers) > 1 else "")


def table(heads: str, rows: Rows, words: int = 1) -> str:
    """`heads` are divided by `|`. The first `words` columns are text, and the others numbers."""
    names = heads.split("|")
    lines = [names, ["---" if number < words else "--:" for number in range(len(names))], *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
