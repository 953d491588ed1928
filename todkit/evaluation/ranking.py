"""Response ranking: k-of-100."""

import numpy as np

CANDIDATES = 100
_SHUFFLES = 5


def top_k_credit(scores: np.ndarray, k: int) -> np.ndarray:
    """Return, for each row i of [contexts, responses] scores, the chance that response i is among the best k.

    Ties are broken at random, so a model that gives every response the same score is at chance. NaN earns nothing.
    """
    true = scores.diagonal()[:, None]
    better, tied = (scores > true).sum(1), (scores == true).sum(1)
    return np.where(tied > 0, np.clip((k - better) / np.maximum(tied, 1), 0, 1), 0)


def k_of_100(contexts: np.ndarray, responses: np.ndarray) -> dict[str, float]:
    """Shuffle the pairs, rank each context against the 100 responses of its block, and average over shuffles.

    Row i of `responses` answers row i of `contexts`, and scores are dot products. Results are percentages. The last
    block borrows responses from the first, so every context counts once. With n < 100 pairs the keys read `1_of_n`.
    """
    count = len(contexts)
    size = min(CANDIDATES, count)
    # Equal responses must tie exactly, which two columns of one matrix product need not.
    distinct, group = np.unique(responses, axis=0, return_inverse=True)
    generator = np.random.default_rng(0)
    credit = {1: 0.0, 3: 0.0}
    for _ in range(_SHUFFLES):
        order = generator.permutation(count)
        for start in range(0, count, size):
            present, column = np.unique(group[order.take(range(start, start + size), mode="wrap")], return_inverse=True)
            scores = (contexts[order[start : start + size]] @ distinct[present].T)[:, column]
            for k in credit:
                credit[k] += float(top_k_credit(scores, k).sum())
    return {f"{k}_of_{size}": 100 * total / (count * _SHUFFLES) for k, total in credit.items()}
