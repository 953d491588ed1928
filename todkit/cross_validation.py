"""`cross_validate`: score every labelled dialogue by a model that did not train on it."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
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
    outcomes = sorted((each for review in reviews for each in review.outcomes), key=lambda each: each[:2])
    if not (cutoffs := [review.cutoff for review in reviews if review.cutoff]):
        return Review(reviews[0].noun, outcomes)
    scores, is_right, is_outside = (np.concatenate([each[place] for each in cutoffs]) for place in range(3))
    thresholds = [each.current for each in cutoffs if each.current is not None]
    current = round(fmean(thresholds), 3) if thresholds else None
    return Review(reviews[0].noun, outcomes, Cutoff(scores, is_right, is_outside, current))


def _pooled_metrics(evaluator: Evaluator, folds: Sequence[_Fold], predictor: Predictor) -> dict[str, float]:
    if not evaluator.scores_turns_alone:
        return {name: fmean(each.metrics[name] for each in folds) for name in folds[0].metrics}
    evaluator.is_quiet = True  # each fold has named its own unknown labels
    pooled = evaluator.metrics([row for each in folds for row in each.rows], predictor)
    return pooled | {"unknown_labels": sum(each.metrics["unknown_labels"] for each in folds)}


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
    tables = {key: own for key in TABLES if (own := merge_synonyms(synonyms_of(each, key) for each in sources))}
    every = [each for own in sources for each in own]
    kept = [each for each in every if each["split"] != "test"] or every
    records = [Record(id=each["id"], split=None, personas=each["personas"], messages=each["messages"]) for each in kept]
    labels_of = label_finder(row.config()(**row.marks), cast(list[str] | None, flags.get("heads")))
    labelled = [each for each in records if any(True for _ in labels_of(each))]
    if (count := len(set(map(identity, labelled)))) < 2 * folds:
        raise DataError(f"The data has {count} different dialogues with labels for {job}, too few for {folds} folds.")
    numbers = np.array(assign_folds(records, folds, labels_of, cast(int, flags.get("seed", 42))))
    options = {name: value for name, value in flags.items() if name not in vars(source.reading)}
    by_task, fewest_replies = defaultdict[str, list[_Fold]](list), CANDIDATES
    if job == "response" or row.has_heads:  # each fold must rank among as many
        replies = [len(JOBS["response"].evaluator()(row.config()()).find_targets(each)) for each in records]
        fewest_replies = int(np.bincount(numbers, replies).min())
    for fold in range(folds):
        logger.info("Fold %d of %d.", fold + 1, folds)
        first, *others = (each for each, number in zip(records, numbers, strict=True) if number != fold)
        with TemporaryDirectory() as folder, _without_notes():
            pipe = train(job, [{**first, **tables}, *others], folder, None, recipe, model, **options)
        predictor, held = cast(TaskPipeline, pipe).predictor, np.flatnonzero(numbers == fold).tolist()
        states = dict(zip(held, answer_records(predictor, [records[number] for number in held]), strict=True))
        evaluators = _evaluators(predictor, flags)
        for task, evaluator in evaluators.items():
            if rows := evaluator.pair(records, {n: state.answers.get(task, {}) for n, state in states.items()}):
                ranked = (
                    rows
                    if evaluator.scores_turns_alone or fewest_replies >= CANDIDATES
                    else rows[: max(fewest_replies, 1)]
                )
                by_task[task].append(
                    _Fold(rows, evaluator.metrics(ranked, predictor), evaluator.review(rows, predictor))
                )
    metrics, ends = {}, {}
    for task in by_task.keys() & evaluators.keys():
        metrics[task] = _pooled_metrics(evaluators[task], by_task[task], predictor)
        rows = sorted((each for own in by_task[task] for each in own.rows), key=lambda each: each[:2])
        ends[task] = intervals(evaluators[task], rows, predictor, metrics[task])
    tasks = [task for task in by_task if task in metrics]
    return CrossValidation(
        {
            name: round(each, 4)
            for name, each in join_metrics({task: metrics[task] for task in tasks}, row.has_heads).items()
        },
        join_metrics({task: ends[task] for task in tasks}, row.has_heads),
        {task: _joined_review([each.review for each in by_task[task]]) for task in tasks},
        records,
        row.has_heads,
        ", ".join(source.names) or "the data",
    )


def _evaluators(predictor: Predictor, flags: Mapping[str, object]) -> dict[str, Evaluator]:
    closing = bool(flags.get("without_closing_turn"))
    return {task: JOBS[task].evaluator()(each.config, closing) for task, each in predictor.processors.items()}
