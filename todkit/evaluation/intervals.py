"""How far a figure could lie from its true value, given how few dialogues it comes from."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from copy import copy
from itertools import groupby

import numpy as np

from ..inference.predictor import Predictor
from .tasks.base import Answered, Evaluator

_RESAMPLES, _Z = 100, 1.96
_NO_PERCENTAGES = ("loss", "unknown_labels", "calibration_error")


def wilson_interval(percent: float, count: float) -> list[float]:
    """Return the 95% Wilson score interval of a percentage of so many."""
    share, pull = percent / 100, _Z**2 / count
    spread = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return [round(100 * (share + pull / 2 + side * spread) / (1 + pull), 2) + 0.0 for side in (-1, 1)]


def intervals(
    evaluator: Evaluator, rows: Sequence[Answered], predictor: Predictor, metrics: Mapping[str, float]
) -> dict[str, list[float]]:
    """Return a 95% interval for each percentage.

    Resampling whole dialogues tells how many independent trials a figure is worth. Wilson's interval for that many
    stays honest near 100, where the resamples themselves would all agree.
    """
    dialogues = [list(own) for _, own in groupby(rows, key=lambda row: row.dialogue)]
    generator, resampled = np.random.default_rng(0), defaultdict[str, list[float]](list)
    evaluator = copy(evaluator)
    evaluator.is_quiet = True
    for _ in range(_RESAMPLES * evaluator.scores_turns_alone):
        drawn = [row for number in generator.integers(len(dialogues), size=len(dialogues)) for row in dialogues[number]]
        for name, value in evaluator.metrics(drawn, predictor).items():
            resampled[name].append(value)
    found = {}
    for name, value in metrics.items():
        if not name.endswith(_NO_PERCENTAGES):
            variance, binomial = np.var(resampled[name] or 0), value * (100 - value)
            trials = binomial / variance if variance > 1e-9 and binomial > 0 else evaluator.trials(name, rows)
            found[name] = wilson_interval(value, trials)
    return found
