"""A model's answers beside the true labels, for any task, and what can be counted from them."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ..labels import count_labels

_REFUSED = np.array([0, 1, 2, 3, *range(5, 100, 5)]) / 100  # shares of the turns
_WRONG_LABEL_LEAD = 5.0  # chosen on HWU64 with flipped labels


class Label(NamedTuple):
    """An intent or an act has only a name. A slot has a value too."""

    name: str
    value: str | None = None

    def __str__(self) -> str:
        return self.name if self.value is None else f"{self.name}={self.value}"


def as_text(labels: Iterable[Label]) -> str:
    return "; ".join(sorted(map(str, labels)))


class Outcome(NamedTuple):
    """One answered turn. It is right if its two sets of labels are equal."""

    dialogue: int  # its number in the data, from 0
    turn: int
    true: frozenset[Label]
    predicted: frozenset[Label]
    confidence: float | None  # the model's probability for its answer
    carried: frozenset[Label] = frozenset()  # wrong or missed labels that the turn before had too
    lead: float | None = None  # for an intent: the log odds of the model's best against the label

    @property
    def is_right(self) -> bool:
        return self.true == self.predicted

    @property
    def is_likely_mislabelled(self) -> bool:
        return not self.is_right and (self.lead or 0) > _WRONG_LABEL_LEAD

    @property
    def is_new_error(self) -> bool:
        return not self.true ^ self.predicted <= self.carried


class Cutoff(NamedTuple):
    """What is needed to move a threshold below which the model refuses. Arrays have an entry for each turn."""

    scores: np.ndarray  # of the best label that is no refusal
    is_right: np.ndarray  # whether that label is the true one
    is_outside: np.ndarray  # whether refusing is right
    current: float | None  # the model's own threshold, if it has one


class Review(NamedTuple):
    """What a task gives a report."""

    noun: str  # what its labels are called
    outcomes: list[Outcome]  # one for each labelled turn, in the order of the data
    cutoff: Cutoff | None = None


class LabelFigures(NamedTuple):
    label: str
    true: int
    predicted: int
    right: int
    precision: float | None
    recall: float | None
    f1: float


class Tradeoff(NamedTuple):
    threshold: float
    coverage: float  # the turns that are answered
    accuracy: float | None  # among those
    in_scope_accuracy: float | None  # where a refusal is an error
    oos_recall: float | None


def _percent(part: int, whole: int) -> float | None:
    return round(100 * int(part) / int(whole), 4) if whole else None


def label_figures(outcomes: Iterable[Outcome]) -> list[LabelFigures]:
    """Return counts and percentages for each label's name. The weakest come first, by F1."""
    true, predicted, right = count_labels(((each.true, each.predicted) for each in outcomes), attrgetter("name"))
    figures = []
    for name in true | predicted:
        due, said, hits = true[name], predicted[name], right[name]
        f1 = round(200 * hits / (due + said), 4)
        figures.append(LabelFigures(name, due, said, hits, _percent(hits, said), _percent(hits, due), f1))
    return sorted(figures, key=lambda row: (row.f1, -row.true - row.predicted, row.label))


def confused(outcome: Outcome) -> Iterator[tuple[Label | None, Label | None]]:
    """Yield pairs of a label that was missed and one given in its place. None stands for no such partner."""
    changed = {label.name for label in (outcome.true ^ outcome.predicted) - outcome.carried}
    missed, extra = (
        sorted(label for label in side if label.name in changed)
        for side in (outcome.true - outcome.predicted, outcome.predicted - outcome.true)
    )
    if len(missed) == len(extra) == 1:
        yield missed[0], extra[0]
        return
    for name in dict.fromkeys(label.name for label in missed + extra):
        yield from zip_longest(*([label for label in side if label.name == name] for side in (missed, extra)))


def tradeoffs(cutoff: Cutoff) -> list[Tradeoff]:
    """Return percentages at thresholds that refuse ever more of the turns, and at the model's own."""
    scores, is_right, is_outside, current = cutoff
    steps = np.floor(1000 * np.quantile(scores.astype(float), _REFUSED).clip(0)) / 1000
    rows = []
    for threshold in sorted({*steps.tolist(), *([] if current is None else [current])}):
        answered = scores >= threshold
        hits, caught = (answered & is_right).sum(), (~answered & is_outside).sum()
        shares = _percent(hits, answered.sum()), _percent(hits, (~is_outside).sum()), _percent(caught, is_outside.sum())
        rows.append(Tradeoff(threshold, round(100 * float(answered.mean()), 4), *shares))
    return rows
