"""Read recorded results, and name what the papers' authors published."""

import json
from statistics import mean, stdev
from typing import Any, NamedTuple

from recording import RESULTS

Result = dict[str, Any]

STARTS = ("backbone", "mlm", "jnt", "blend")
SEEDS = (1, 2, 3)


class Task(NamedTuple):
    title: str
    metric: str
    unit: str
    published: dict[int, tuple[float | None, ...]]  # labels -> BERT, mlm and jnt, in the tables of June 2020


TASKS = {
    "intent": Task("Intent accuracy", "accuracy", "shot", {1: (29.3, 38.9, 42.5), 10: (75.5, 76.6, 77.3)}),
    "dst": Task("State, joint accuracy", "joint_accuracy", "dialogues", {84: (6.4, 9.9, 8.0)}),
    "acts": Task("Acts, micro F1", "micro_f1", "dialogues", {84: (84.0, 87.5, 86.9)}),
    "response": Task("Response, 1-of-100", "1_of_100", "dialogues", {84: (7.8, 13.0, None)}),
}


def results(pattern: str) -> list[Result]:
    found = [json.loads(path.read_text(encoding="utf-8")) for path in sorted(RESULTS.glob(f"{pattern}.json"))]
    if not found:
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


def of_every_seed(name: str, *keys: str) -> list[float]:
    return [each for seed in SEEDS for each in values(f"{name}-{seed}", *keys)]


def with_spread(numbers: list[float]) -> str:
    return f"{mean(numbers):.1f}" + (f" ± {stdev(numbers):.1f}" if len(numbers) > 1 else "")


def amounts(job: str) -> list[int]:
    """The numbers of labels that the study ran a task with."""
    return sorted({int(path.name.split("-")[1]) for path in RESULTS.glob(f"study/{job}-*-jnt-*.json")})


def study_scores(job: str, amount: int, start: str, split: str = "test") -> list[float]:
    return of_every_seed(f"study/{job}-{amount}-{start}", split, TASKS[job].metric)
