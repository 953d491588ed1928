"""Intents and acts: their metrics, and the choice of their thresholds."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

_CUTOFFS = np.array(sorted(np.linspace(-2, 2, 17), key=abs))  # logits, those nearest to even odds first
_FEWEST_OF_AN_ACT = 10
_DOUBT = 1.0  # true acts that a cutoff must gain for each squared unit that it moves


def intent_metrics(gold: Sequence[str], predicted: Sequence[str], oos_label: str = "oos") -> dict[str, float]:
    """Percentages: `accuracy` on all rows, and with out-of-scope rows among them, CLINC150's other three."""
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


def act_metrics(gold: Sequence[Collection[str]], predicted: Sequence[Collection[str]]) -> dict[str, float]:
    """F1 in percent: `micro_f1` over all acts of all turns, and `macro_f1`, the mean over the acts that occur."""
    hits: Counter[str] = Counter()
    sizes: Counter[str] = Counter()  # 2·TP + FP + FN
    for truth, answer in zip(map(set, gold), map(set, predicted), strict=True):
        hits.update(truth & answer)
        sizes.update([*truth, *answer])
    if not sizes:
        return {"micro_f1": 100.0, "macro_f1": 100.0}
    return {
        "micro_f1": 200 * hits.total() / sizes.total(),
        "macro_f1": 200 * sum(hits[act] / sizes[act] for act in sorted(sizes)) / len(sizes),
    }


def choose_act_cutoffs(logits: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For [turns, acts] logits and booleans, the logit above which each act is best given, for micro F1.

    At the best F1, giving an act is worth it where its chance is above half of that F1. So each act's cutoff can be
    chosen alone, and the F1 worked out again. An act with few examples keeps 0, and the others move only on evidence.
    """
    given = logits > _CUTOFFS[:, None, None]
    hits, counts, acts = (given & truth).sum(1), given.sum(1), np.arange(truth.shape[1])
    chosen = np.zeros_like(acts)
    for _ in range(5):
        f1 = 2 * hits[chosen, acts].sum() / max(counts[chosen, acts].sum() + truth.sum(), 1)
        gains = hits - f1 / 2 * counts - _DOUBT * _CUTOFFS[:, None] ** 2
        chosen = gains.argmax(0) * (truth.sum(0) >= _FEWEST_OF_AN_ACT)
    return _CUTOFFS[chosen]


def choose_threshold(in_scope: np.ndarray, is_right: np.ndarray, out_of_scope: np.ndarray) -> float:
    """The score below which to answer out-of-scope, for the best sum of in-scope accuracy and out-of-scope recall.

    `in_scope` and `out_of_scope` hold each row's best score, and `is_right` whether an in-scope row's best intent is
    its own. The threshold lies halfway between two scores, and of equally good ones the lowest is taken.
    """
    scores = np.unique(np.concatenate([in_scope, out_of_scope]))
    candidates = np.concatenate([scores[:1] - 1e-3, (scores[1:] + scores[:-1]) / 2, scores[-1:] + 1e-3])
    lost = np.searchsorted(np.sort(in_scope[is_right]), candidates)
    caught = np.searchsorted(np.sort(out_of_scope), candidates)
    return float(candidates[np.argmax(caught * len(in_scope) - lost * len(out_of_scope))])


def threshold_without_examples(right: np.ndarray, near_misses: np.ndarray) -> float:
    """The same where there are no out-of-scope rows: a score that refuses at most 1% of the `right` answers' scores.

    A few right answers put that too high. So it is also at most the median of `near_misses`, the scores that rows would
    have if their own intent were unknown.
    """
    lowest = np.quantile(right, 0.01, method="lower") - 1e-3 if len(right) else 1.0
    return float(min(lowest, np.median(near_misses)))
