"""`cross_validate`: score every labelled dialogue by a model that did not train on it."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import NamedTuple, cast

import numpy as np

from .corpora.folds import assign_folds
from .corpora.inputs import Data
from .corpora.splits import Records, identity
from .corpora.synonyms import TABLES, merge_synonyms, synonyms_of
from .dialogue import Record
from .errors import DataError, UsageError
from .evaluation.intervals import intervals
from .evaluation.ranking import CANDIDATES
from .evaluation.reports.errors import check_report_folder, write_reports
from .evaluation.reports.outcomes import Cutoff, Review
from .evaluation.tasks.base import Answered, Evaluator, answer_records, join_metrics
from .inference.pipeline import TaskPipeline
from .inference.predictor import Predictor
from .jobs import JOBS
from .trainers.tasks.selection import label_finder
from .training import train
from .training_data import separate_flags

logger = logging.getLogger(__name__)

_place = attrgetter("dialogue", "turn")
_NOT_FOR_FOLDS = ("output_dir", "eval_data", "test_data", "push_to_hub", "resume_from_checkpoint")


@dataclass(frozen=True)
class CrossValidation:
    """`metrics` have the names that `todkit evaluate` gives. `intervals` has the 95% interval of each percentage."""

    metrics: dict[str, float]
    intervals: dict[str, list[float]]
    reviews: dict[str, Review] = field(repr=False)  # each task's out-of-fold answers
    records: Records = field(repr=False)
    has_heads: bool = field(repr=False)
    data_name: str = field(repr=False)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the error report."""
        check_report_folder(path := Path(folder).expanduser(), self.has_heads)
        write_reports(
            path,
            "Cross-validation",
            self.data_name,
            self.metrics,
            self.reviews,
            self.records,
            self.has_heads,
            self.intervals,
        )


class _Fold(NamedTuple):
    """One task's answers to the dialogues that a fold held out."""

    rows: list[Answered]
    metrics: dict[str, float]
    review: Review


@contextmanager
def _without_notes() -> Iterator[None]:
    """Each fold would repeat them."""
    notes = logging.getLogger("todkit")
    level = notes.level
    notes.setLevel(max(notes.getEffectiveLevel(), logging.WARNING))
    try:
        yield
    finally:
        notes.setLevel(level)


def _joined_review(reviews: Sequence[Review]) -> Review:
    outcomes = sorted((each for review in reviews for each in review.outcomes), key=_place)
    if not (cutoffs := [review.cutoff for review in reviews if review.cutoff]):
        return Review(reviews[0].noun, outcomes)
    scores = np.concatenate([each.scores for each in cutoffs])
    is_right = np.concatenate([each.is_right for each in cutoffs])
    is_outside = np.concatenate([each.is_outside for each in cutoffs])
    thresholds = [each.current for each in cutoffs if each.current is not None]
    current = round(fmean(thresholds), 3) if thresholds else None
    return Review(reviews[0].noun, outcomes, Cutoff(scores, is_right, is_outside, current))


def _mean_metrics(metrics: Sequence[Mapping[str, float]]) -> dict[str, float]:
    return {name: fmean(each[name] for each in metrics) for name in metrics[0]}


def _fold_metrics(
    evaluator: Evaluator, rows: Sequence[Answered], predictor: Predictor, rivals: int
) -> dict[str, float]:
    """Score a fold's answers. Replies are ranked in blocks of `rivals`, so that the folds' figures mean the same."""
    if evaluator.scores_turns_alone or rivals >= min(len(rows), CANDIDATES):
        return evaluator.metrics(rows, predictor)
    order = np.random.default_rng(0).permutation(len(rows))
    blocks = (order.take(range(start, start + rivals), mode="wrap") for start in range(0, len(rows), rivals))
    return _mean_metrics([evaluator.metrics([rows[row] for row in block], predictor) for block in blocks])


def _pooled_metrics(evaluator: Evaluator, folds: Sequence[_Fold], predictor: Predictor) -> dict[str, float]:
    if not evaluator.scores_turns_alone:
        return _mean_metrics([each.metrics for each in folds])
    evaluator.is_quiet = True  # each fold has named its own unknown labels
    pooled = evaluator.metrics([row for each in folds for row in each.rows], predictor)
    return pooled | {"unknown_labels": sum(each.metrics["unknown_labels"] for each in folds)}


def _without_test_data(records: Sequence[Record]) -> list[Record]:
    """Return the records to divide, without their splits. One without an id gets its number among all of them."""
    numbered = list(enumerate(records, 1))
    return [
        Record(id=each["id"] or str(number), split=None, personas=each["personas"], messages=each["messages"])
        for number, each in [pair for pair in numbered if pair[1]["split"] != "test"] or numbered
    ]


def _fewest_replies(records: Records, numbers: np.ndarray, without_closing_turn: bool) -> int:
    """Return the fewest replies that a fold holds, of the folds that hold any."""
    evaluator = JOBS["response"].evaluator()(JOBS["response"].config()(), without_closing_turn)
    counts = np.bincount(numbers, [len(evaluator.targets_of(each)) for each in records])
    return int(min(counts[counts > 0], default=0))


def cross_validate(
    job: str,
    data: Data,
    folds: int = 5,
    recipe: str = "fast",
    model: str | os.PathLike[str] | None = None,
    **flags: object,
) -> CrossValidation:
    """Train `folds` models, each without one part of the data, and score each on the part that it did not see.

    The arguments are those of `train`. Dialogues that are marked as test data are left out, and no model is kept.
    """
    if not (row := JOBS.get(job)) or not row.is_task:
        raise UsageError(
            f"Cross-validation is for {', '.join(name for name in JOBS if JOBS[name].is_task)}, not {job!r}."
        )
    if given := [name for name in _NOT_FOR_FOLDS if flags.get(name)]:
        raise UsageError(f"Cross-validation makes its own held-out data and keeps no model, so it takes no {given[0]}.")
    if not isinstance(folds, int) or folds < 2:
        raise UsageError(f"folds must be a whole number from 2 up, not {folds!r}.")
    source, _ = separate_flags(row, flags | {"data": data})
    sources = source.read_sources(row)
    tables = {key: table for key in TABLES if (table := merge_synonyms(synonyms_of(each, key) for each in sources))}
    records = _without_test_data([each for own in sources for each in own])
    labels_of = label_finder(row.config()(**row.marks), cast(list[str] | None, flags.get("heads")))
    labelled = [each for each in records if any(True for _ in labels_of(each))]
    if (count := len(set(map(identity, labelled)))) < 2 * folds:
        raise DataError(f"The data has {count} different dialogues with labels for {job}, too few for {folds} folds.")
    numbers = np.array(assign_folds(records, folds, labels_of, cast(int, flags.get("seed", 42))))
    options = {name: value for name, value in flags.items() if name not in vars(source.reading)}
    without_closing_turn = bool(flags.get("without_closing_turn"))
    by_task, rivals = defaultdict[str, list[_Fold]](list), _fewest_replies(records, numbers, without_closing_turn)
    scorers = dict[str, tuple[Evaluator, Predictor]]()  # of the last fold that has the task's head
    for fold in range(folds):
        logger.info("Fold %d of %d.", fold + 1, folds)
        first, *others = (each for each, number in zip(records, numbers, strict=True) if number != fold)
        with TemporaryDirectory() as folder, _without_notes():
            pipe = train(job, [{**first, **tables}, *others], folder, None, recipe, model, on_report=None, **options)
        predictor, held = cast(TaskPipeline, pipe).predictor, np.flatnonzero(numbers == fold).tolist()
        states = dict(zip(held, answer_records(predictor, [records[number] for number in held]), strict=True))
        for task, processor in predictor.processors.items():
            evaluator = JOBS[task].evaluator()(processor.config, without_closing_turn)
            if rows := evaluator.pair(records, {n: state.answers.get(task, {}) for n, state in states.items()}):
                scores = _fold_metrics(evaluator, rows, predictor, rivals)
                by_task[task].append(_Fold(rows, scores, evaluator.review(rows, predictor)))
                scorers[task] = evaluator, predictor
    metrics, ends = {}, {}
    for task, (evaluator, predictor) in scorers.items():
        if len(own := by_task[task]) < folds:
            logger.warning("Only %d of the %d folds could score %s, which has too few labels.", len(own), folds, task)
        metrics[task] = _pooled_metrics(evaluator, own, predictor)
        rows = sorted((each for part in own for each in part.rows), key=_place)
        ends[task] = intervals(evaluator, rows, predictor, metrics[task])
    return CrossValidation(
        {name: round(each, 4) for name, each in join_metrics(metrics, row.has_heads).items()},
        join_metrics(ends, row.has_heads),
        {task: _joined_review([each.review for each in own]) for task, own in by_task.items()},
        records,
        row.has_heads,
        ", ".join(source.names) or "the data",
    )
