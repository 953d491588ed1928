"""The files of an error report: report.html, errors.csv and labels.csv."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ...dialogue import Record
from ...jobs import JOBS
from ..metric_names import plain_metric_name
from .files import PAGE, Cell, check_folder, write_page, write_table
from .outcomes import LabelFigures, Outcome, Review, as_text, confused, label_figures, tradeoffs

logger = logging.getLogger(__name__)

ERRORS, LABELS = "errors.csv", "labels.csv"
_EARLIER_TURNS = 2
_CONFUSIONS = 15


class Error(NamedTuple):
    outcome: Outcome
    id: str
    text: str
    before: list[str]  # the last turns before it, each with its role


def _error(outcome: Outcome, record: Record) -> Error:
    *earlier, last = record["messages"][max(outcome.turn - _EARLIER_TURNS, 0) : outcome.turn + 1]
    before = [f"{each['role']}: {each['content']}" for each in earlier]
    return Error(outcome, record["id"] or str(outcome.dialogue + 1), last["content"], before)


def _table_row(error: Error) -> tuple[Cell, ...]:
    outcome, confidence = error.outcome, error.outcome.confidence and round(error.outcome.confidence, 4)
    true, said = as_text(outcome.true), as_text(outcome.predicted)
    return (
        error.id,
        outcome.turn,
        error.text,
        true,
        said,
        confidence,
        int(outcome.is_likely_mislabelled),
        "\n".join(error.before),
    )


def check_report_folder(folder: Path, has_heads: bool) -> None:
    for name in [name for name, job in JOBS.items() if job.processor] if has_heads else [""]:
        check_folder(folder / name, "evaluate", ERRORS, LABELS)


def write_reports(
    folder: Path,
    model: str,
    data: str,
    metrics: Mapping[str, float],
    reviews: Mapping[str, Review],
    records: Sequence[Record],
    has_heads: bool,
    intervals: Mapping[str, Sequence[float]],
) -> None:
    """Write each task's report. A model with several heads gets a folder for each, whose pages link to each other."""
    links = {task: review.noun for task, review in reviews.items() if has_heads}
    for task, review in (reviews or {"": Review("label", [])}).items():
        own, prefix = folder / (task * has_heads), f"{task}_" * has_heads
        names = {name.removeprefix(prefix): name for name in metrics if name.startswith((prefix, "training_"))}
        figures = {
            short: (plain_metric_name(short), metrics[name], intervals.get(name)) for short, name in names.items()
        }
        _write_report(own, review, records, model=model, data=data, metrics=figures, links=links, task=task)
        logger.info("Wrote %s, with %s and %s beside it.", own / PAGE, ERRORS, LABELS)


def _write_report(folder: Path, review: Review, records: Sequence[Record], **heading: object) -> None:
    errors = [_error(each, records[each.dialogue]) for each in review.outcomes if not each.is_right]
    errors.sort(key=lambda each: -(each.outcome.confidence or 0))
    first_made = [each for each in errors if each.outcome.is_new_error]
    pairs = [(pair, each.text) for each in first_made for pair in confused(each.outcome)]
    example, labels = dict(reversed(pairs)), label_figures(review.outcomes)
    counts, by_label = Counter(pair for pair, _ in pairs), defaultdict[str, list[Error]](list)
    for each in first_made:
        for name in {label.name for label in (each.outcome.true ^ each.outcome.predicted) - each.outcome.carried}:
            by_label[name].append(each)
    write_page(
        folder,
        "errors.html",
        **heading,
        review=review,
        wrong=len(errors),
        errors=first_made,
        confusions=[(*pair, count, example[pair]) for pair, count in counts.most_common(_CONFUSIONS)],
        confusion_count=len(counts),
        by_label=by_label,
        labels=labels,
        tradeoffs=tradeoffs(review.cutoff) if review.cutoff else [],
    )
    write_table(folder / LABELS, LabelFigures._fields, labels)
    header = ("id", "turn", "text", "label", "predicted", "confidence", "likely_wrong_label", "before")
    write_table(folder / ERRORS, header, map(_table_row, errors))
