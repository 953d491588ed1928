"""Metrics of intents, acts and entities, and the choice of thresholds."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence, Set
from typing import NamedTuple, TypeVar

import numpy as np

Label = TypeVar("Label")

_CUTOFFS = np.array(sorted(np.linspace(-2, 2, 17), key=abs))  # logits, those nearest to even odds first
_MIN_ACT_EXAMPLES = 10
_THRESHOLD_PLACE, _NEAR_MISS_QUANTILE, _MOST_REFUSED = 0.6, 0.95, 0.1  # chosen on real_traffic.py's small bots
_CUTOFF_PENALTY = 1.0  # true acts that a cutoff must gain for each squared unit that it moves


def intent_metrics(gold: Sequence[str], predicted: Sequence[str], oos_label: str = "oos") -> dict[str, float]:
    """Return percentages: `accuracy` on all rows, and with out-of-scope rows among them, CLINC150's other three."""
    truth, answers = np.array(gold, dtype=object), np.array(predicted, dtype=object)
    right, is_out = truth == answers, truth == oos_label
    shares = {"accuracy": right}
    if is_out.any():
        shares |= {
            "in_scope_accuracy": right[~is_out],
            "in_out_accuracy": is_out == (answers == oos_label),
            "oos_recall": right[is_out],
        }
    return {name: 100 * float(share.mean()) for name, share in shares.items() if len(share)}


class LabelCounts(NamedTuple):
    """How often each class is true, predicted, and both."""

    true: Counter[str]
    predicted: Counter[str]
    right: Counter[str]


def count_labels(turns: Iterable[tuple[Set[Label], Set[Label]]], class_of: Callable[[Label], str]) -> LabelCounts:
    """Count the labels of (true, predicted) pairs by class. A label is right only if both sets have it."""
    counts = LabelCounts(Counter(), Counter(), Counter())
    for true, predicted in turns:
        for counter, labels in zip(counts, (true, predicted, true & predicted), strict=True):
            counter.update(map(class_of, labels))
    return counts


def f1_metrics(counts: LabelCounts) -> dict[str, float]:
    """Return percentages. `f1` counts all labels alike, and `macro_f1` is the mean over the classes that occur."""
    true, predicted, right = counts
    if not (sizes := true + predicted):
        return dict.fromkeys(("f1", "precision", "recall", "macro_f1"), 100.0)
    return {
        "f1": 200 * right.total() / sizes.total(),
        "precision": 100 * right.total() / max(predicted.total(), 1),
        "recall": 100 * right.total() / max(true.total(), 1),
        "macro_f1": 200 * sum(right[name] / sizes[name] for name in sorted(sizes)) / len(sizes),
    }


def choose_act_cutoffs(logits: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Return the logit above which each act is best given for micro F1, from [turns, acts] logits and booleans.

    At the best F1, giving an act is worth it where its chance is above half of that F1. So each act's cutoff can be
    chosen alone, and the F1 worked out again. An act with few examples keeps 0, and the others move only on evidence.
    """
    given = logits > _CUTOFFS[:, None, None]
    hits, counts, acts = (given & truth).sum(1), given.sum(1), np.arange(truth.shape[1])
    chosen = np.zeros_like(acts)
    for _ in range(5):
        f1 = 2 * hits[chosen, acts].sum() / max(counts[chosen, acts].sum() + truth.sum(), 1)
        gains = hits - f1 / 2 * counts - _CUTOFF_PENALTY * _CUTOFFS[:, None] ** 2
        chosen = gains.argmax(0) * (truth.sum(0) >= _MIN_ACT_EXAMPLES)
    return _CUTOFFS[chosen]


def choose_threshold(in_scope: np.ndarray, is_right: np.ndarray, out_of_scope: np.ndarray) -> float:
    """Return the out-of-scope threshold with the best sum of in-scope accuracy and out-of-scope recall.

    `in_scope` and `out_of_scope` hold each row's best score, and `is_right` whether an in-scope row's best intent is
    its own. The threshold lies halfway between two scores, and of equally good ones the lowest is taken.
    """
    scores = np.unique(np.concatenate([in_scope, out_of_scope]))
    candidates = np.concatenate([scores[:1] - 1e-3, (scores[1:] + scores[:-1]) / 2, scores[-1:] + 1e-3])
    lost = np.searchsorted(np.sort(in_scope[is_right]), candidates)
    caught = np.searchsorted(np.sort(out_of_scope), candidates)
    return float(candidates[np.argmax(caught * len(in_scope) - lost * len(out_of_scope))])


def threshold_without_examples(scores: np.ndarray, truth: np.ndarray) -> float:
    """Return a threshold from the scores of turns that are all in scope. Both arrays are [turns, intents].

    It lies between the usual score of a wrong intent and that of a right answer, which a few turns show well and
    which move together from one encoder to another. Dev texts that are near copies of training texts would put that
    too high, so it is no higher than the near misses: the scores that turns would have without their own intent.
    """
    right, wrong = scores.max(1)[truth[np.arange(len(truth)), scores.argmax(1)]], np.where(truth, -1, scores)
    bounds = [np.quantile(wrong.max(1), _NEAR_MISS_QUANTILE)]
    if len(right) and not truth.all():
        usual, least = np.median(scores[~truth]), np.quantile(right, _MOST_REFUSED, method="lower")
        bounds += [usual + _THRESHOLD_PLACE * (right.mean() - usual), least - 1e-3]
    return float(min(bounds))
