"""Fit a prototype model's thresholds and probabilities to its scores for dev data."""

import logging

import numpy as np

from ...configuration.tasks import TodBertIntentConfig
from ...evaluation.labels import choose_threshold, threshold_without_examples
from ...inference.backend import log_softmax

logger = logging.getLogger(__name__)

_MIN_OUT_OF_SCOPE = 5  # with fewer in the dev data, the threshold is chosen without them
_TEMPERATURES = np.geomspace(0.02, 0.2, 41)
USUAL_CUTOFF, USUAL_JOINED_CUTOFF = 0.35, 0.225  # `multi_intent_threshold`; the second is after `explain_away`
_CUTOFF_STEP = 0.025
_CUTOFF_PENALTY = 0.25  # errors that it must mend for each squared step from the usual one


def fit_multi_intent_threshold(cosines: np.ndarray, truth: np.ndarray, usual: float = USUAL_CUTOFF) -> float:
    """Return the cutoff with the fewest missed and wrong intents. Both arrays are [turns, intents in scope]."""
    steps = np.arange(-6, 11)
    is_best = cosines == cosines.max(1, keepdims=True)
    errors = [((is_best | (cosines > usual + _CUTOFF_STEP * step)) != truth).sum() for step in steps]
    return round(float(usual + _CUTOFF_STEP * steps[np.argmin(errors + _CUTOFF_PENALTY * steps**2)]), 3)


def _threshold(config: TodBertIntentConfig, scores: np.ndarray, truth: np.ndarray) -> float:
    best, inside = scores.max(1), truth.any(1)
    is_right = truth[np.arange(len(truth)), scores.argmax(1)]
    if (~inside).sum() >= _MIN_OUT_OF_SCOPE:
        return choose_threshold(best[inside], is_right[inside], best[~inside])
    if scores.shape[1] == 1:  # one intent has no near misses, and was trained against out-of-scope turns
        return config.oos_margin
    return threshold_without_examples(scores[inside], truth[inside])


def fit_oos_threshold(config: TodBertIntentConfig, scores: np.ndarray, cosines: np.ndarray, truth: np.ndarray) -> None:
    """Set `oos_threshold` for the scores, and `prototype_offset` for the prototypes' cosines alone.

    The arrays are [turns, intents in scope], and a turn that is out of scope has no true intent.
    """
    if config.multi_intent and not config.nearest_examples:  # the first intent is then found like the others
        threshold = alone = config.multi_intent_threshold
    else:
        threshold, alone = (float(np.clip(_threshold(config, each, truth), -1, 1)) for each in (scores, cosines))
    config.oos_threshold, config.prototype_offset = threshold, alone - threshold
    best, is_right = scores.max(1), truth[np.arange(len(truth)), scores.argmax(1)]
    logger.info(
        "Out-of-scope threshold: %.3f. On the data that chose it, it refuses %d of %d right answers, and catches "
        "%d of %d out-of-scope turns.",
        threshold,
        *(count for each in (best[is_right], best[~truth.any(1)]) for count in ((each < threshold).sum(), len(each))),
    )


def fit_score_temperature(scores: np.ndarray, truth: np.ndarray, threshold: float) -> float:
    """Return the temperature at which an answer's probability best predicts whether it is right.

    The targets are smoothed as in Platt scaling, so that a few right answers do not make the model certain.
    """
    scores = np.column_stack([scores, np.full(len(scores), threshold)])
    is_right = np.column_stack([truth, ~truth.any(1)])[np.arange(len(truth)), scores.argmax(1)]
    targets = np.where(is_right, (is_right.sum() + 1) / (is_right.sum() + 2), 1 / ((~is_right).sum() + 2))
    said = np.exp([log_softmax(scores / each).max(1) for each in _TEMPERATURES]).clip(1e-9, 1 - 1e-9)
    return round(float(_TEMPERATURES[(np.log(said) @ targets + np.log1p(-said) @ (1 - targets)).argmax()]), 4)
