"""Tell a second request in a message from a look-alike of the first."""

import numpy as np

from ..backend import unit_length

_OVERLAP_WEIGHT, _FURTHER_MARGIN, _MAX_REQUESTS = 0.4, 0.1, 5


def explain_away(cosines: np.ndarray, prototypes: np.ndarray) -> np.ndarray:
    """Rank intents by maximal marginal relevance: each loses for its likeness to those before it.

    A third request is rare, so from there on each needs more.
    """
    units, left, overlap = unit_length(prototypes), cosines.copy(), np.zeros_like(cosines)
    marginal, last = np.full_like(cosines, -1), np.inf
    for rank in range(min(_MAX_REQUESTS, len(cosines))):
        best = int((left - overlap).argmax())
        if left[best] > -np.inf:
            marginal[best] = last = min(last, left[best] - overlap[best] - _FURTHER_MARGIN * max(rank - 1, 0))
        left[best], overlap = -np.inf, np.maximum(overlap, _OVERLAP_WEIGHT * units @ units[best])
    return marginal
