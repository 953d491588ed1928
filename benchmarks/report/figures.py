"""Read recorded results, and lay them out as tables."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatch
from statistics import mean, stdev
from typing import Any, NamedTuple

from benchmarks.recording import RESULTS, runs_of

Result = dict[str, Any]
Rows = Iterable[Iterable[object]]

STARTS = ("plain", "pretrained")


class Measure(NamedTuple):
    title: str
    benchmark: str
    labels: int  # examples of each intent, or dialogues
    metric: str

    @property
    def name(self) -> str:
        return f"{self.benchmark}-{self.labels}"


FEW_LABELS = (
    Measure("CLINC150, accuracy, 1 example of each intent", "clinc150", 1, "accuracy"),
    Measure("CLINC150, accuracy, 10 examples", "clinc150", 10, "accuracy"),
    Measure("BANKING77, accuracy, 10 examples", "banking77", 10, "accuracy"),
    Measure("HWU64, accuracy, 10 examples", "hwu64", 10, "accuracy"),
    Measure("MultiWOZ state, joint accuracy, 84 dialogues", "multiwoz-dst", 84, "joint_accuracy"),
    Measure("MultiWOZ acts, micro F1, 84 dialogues", "multiwoz-acts", 84, "micro_f1"),
)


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


def dial_of(run: Result) -> dict[float, Result]:
    """The figures of a persona run's replies at each fixed α."""
    return {float(key.split("_")[2]): each for key, each in run.items() if key.startswith("convai2_at_")}


def with_spread(numbers: list[float]) -> str:
    return f"{mean(numbers):.1f}" + (f" ± {stdev(numbers):.1f}" if len(numbers) > 1 else "")


def table(heads: str, rows: Rows, words: int = 1) -> str:
    """`heads` are divided by `|`. The first `words` columns are text, and the others numbers."""
    names = heads.split("|")
    lines = [names, ["---" if number < words else "--:" for number in range(len(names))], *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def study_table(runs: Mapping[str, Mapping[str, float]]) -> str:
    rows = []
    for each in FEW_LABELS:
        plain, ours = (
            [run[each.metric] for name, run in runs.items() if name.startswith(f"{each.name}-{start}-")]
            for start in STARTS
        )
        rows.append([each.title, with_spread(plain), with_spread(ours), f"{mean(ours) - mean(plain):+.1f}"])
    return table("Task|Plain backbone|Pre-trained|Gain", rows)
