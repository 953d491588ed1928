"""The files of `todkit evaluate --report`: report.html, errors.csv and labels.csv."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ...dialogue import Record
from .files import Cell, write_page, write_table
from .outcomes import LabelFigures, Outcome, Review, confused, label_figures, likely_mislabelled, tradeoffs

ERRORS, LABELS = "errors.csv", "labels.csv"
_EARLIER_TURNS = 2
_CONFUSIONS = 15


class Error(NamedTuple):
    outcome: Outcome
    is_suspect: bool
    id: str
    text: str
    before: list[str]  # the last turns before it, each with its role


def _error(outcome: Outcome, is_suspect: bool, record: Record) -> Error:
    *earlier, last = record["messages"][max(outcome.turn - _EARLIER_TURNS, 0) : outcome.turn + 1]
    before = [f"{each['role']}: {each['content']}" for each in earlier]
    return Error(outcome, is_suspect, record["id"] or str(outcome.dialogue + 1), last["content"], before)


def _table_row(error: Error) -> tuple[Cell, ...]:
    outcome, confidence = error.outcome, error.outcome.confidence and round(error.outcome.confidence, 4)
    true, said = ("; ".join(sorted(map(str, labels))) for labels in (outcome.true, outcome.predicted))
    return error.id, outcome.turn, error.text, true, said, confidence, int(error.is_suspect), "\n".join(error.before)


def write_report(
    folder: Path, model: str, data: str, metrics: Mapping[str, float], review: Review, records: Sequence[Record]
) -> None:
    """Write a report. The page has the first entries of each list, and the tables have all."""
    rows = zip(review.outcomes, likely_mislabelled(review.outcomes), strict=True)
    errors = [_error(each, is_suspect, records[each.dialogue]) for each, is_suspect in rows if not each.is_right]
    errors.sort(key=lambda each: -(each.outcome.confidence or 0))
    first_made = [each for each in errors if each.outcome.is_new_error]
    pairs = [(pair, each.text) for each in first_made for pair in confused(each.outcome)]
    example, labels = dict(reversed(pairs)), label_figures(review.outcomes)
    commonest = Counter(pair for pair, _ in pairs).most_common(_CONFUSIONS)
    write_page(
        folder,
        "errors.html",
        model=model,
        data=data,
        metrics=metrics,
        review=review,
        wrong=len(errors),
        errors=first_made,
        confusions=[(*pair, count, example[pair]) for pair, count in commonest],
        labels=labels,
        tradeoffs=tradeoffs(review.cutoff) if review.cutoff else [],
    )
    write_table(folder / LABELS, LabelFigures._fields, labels)
    header = ("id", "turn", "text", "label", "predicted", "confidence", "likely_wrong_label", "before")
    write_table(folder / ERRORS, header, map(_table_row, errors))
