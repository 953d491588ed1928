"""Group the vectors of texts: pull each towards its neighbours, then cut Ward's tree.

The constants were chosen on HWU64 and on the training and dev texts of BANKING77 and CLINC150.
"""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.preprocessing import normalize

MOST_IN_TREE = 8000  # its distances take 8 bytes times the square of this
_MOST_NEIGHBOURS = 20  # or twice as many, which blur chance clumps, where the number of groups is to be found
_SMOOTHING_STEPS = 4
_VOTERS = 5
_MOST_GROUPS = 500  # where their number is not given
_COST_OF_GROUPS = 0.02  # in silhouette, for each factor of e in their number
_SOFTNESS = 0.02  # silhouettes that differ by less than this are about as good
_OUTLIER_FIT = 0.4  # of the median text's
_LOOSEST_FIT = 0.2  # where the median text fits worse, the groups are too vague for any to lie outside
_OFTEN = 5  # a text that is said so many times is no outlier


class Grouping(NamedTuple):
    groups: np.ndarray  # [texts], numbered from 0, with -1 for an outlier
    fit: np.ndarray  # [texts], the cosine with the rest of the text's group


def smoothed(vectors: np.ndarray, neighbours: int) -> np.ndarray:
    """Replace each unit vector, several times over, by a mean of its neighbours in which the nearest count most."""
    size = len(vectors)
    nearest = NearestNeighbors(n_neighbors=neighbours).fit(vectors).kneighbors(return_distance=False)
    weights = np.tile(np.exp(-3 * np.arange(neighbours, dtype=np.float32) / neighbours), size)
    graph = csr_array((weights, (np.arange(size).repeat(neighbours), nearest.ravel())), (size, size))
    for _ in range(_SMOOTHING_STEPS):
        vectors = normalize((graph + graph.T) @ vectors)
    return vectors


def _cut(tree: np.ndarray, count: int) -> np.ndarray:
    """Exactly `count` groups. Merges are ranked by their order, because their heights can tie."""
    return fcluster(tree, count, "maxclust_monocrit", monocrit=np.arange(len(tree), dtype=float)) - 1


def _sums(vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return csr_array((np.ones(len(groups), vectors.dtype), (groups, np.arange(len(groups))))) @ vectors


def silhouette(vectors: np.ndarray, groups: np.ndarray) -> float:
    """The mean cosine silhouette of unit vectors. A mean cosine is a dot product with a mean, so no pair is formed."""
    sizes, rows = np.bincount(groups), np.arange(len(groups))
    distances = 1 - vectors @ _sums(vectors, groups).T / sizes  # [texts, groups]
    own = distances[rows, groups] * sizes[groups] / np.maximum(sizes[groups] - 1, 1)
    distances[rows, groups] = np.inf
    other = distances.min(1)
    return float(np.mean((sizes[groups] > 1) * (other - own) / np.maximum(own, other).clip(1e-6)))


def _choose_count(vectors: np.ndarray, tree: np.ndarray) -> int:
    """The silhouette is nearly flat around its peak, so the counts there are averaged, on a scale of logarithms."""
    counts = np.unique(np.geomspace(2, np.clip(len(vectors) // 3, 2, _MOST_GROUPS), 80).astype(int))
    scores = np.array([silhouette(vectors, _cut(tree, count)) for count in counts]) - _COST_OF_GROUPS * np.log(counts)
    return round(np.exp(softmax(scores / _SOFTNESS) @ np.log(counts)))


def _cluster(vectors: np.ndarray, count: int | None) -> np.ndarray:
    size = len(vectors)
    if size == count or size < 3:
        return np.arange(size) % (count or size)
    neighbours = min(round(size**0.5 / 2), min(_MOST_NEIGHBOURS, size // count) if count else 2 * _MOST_NEIGHBOURS)
    # With so few texts to a group, most neighbours would be another group's.
    tree = ward(smoothed(vectors, neighbours) if neighbours > 2 else vectors)
    return _cut(tree, count or _choose_count(vectors, tree))


def _fit(vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    fit = np.zeros(len(groups))
    for number, total in enumerate(_sums(vectors, groups)):
        members = vectors[groups == number]
        products = members @ total
        fit[groups == number] = (products - 1) / np.sqrt((total @ total - 2 * products + 1).clip(1e-6))
    return np.where(np.bincount(groups)[groups] > 1, fit, 0)


def group(vectors: np.ndarray, uses: np.ndarray, count: int | None = None, seed: int = 0) -> Grouping:
    """Group distinct texts, each of which was said `uses` times. `vectors` are centred and scaled in place.

    Of more than `MOST_IN_TREE` texts, that many are drawn and grouped, and each other one joins its nearest among them.
    """
    vectors -= vectors.mean(0)  # what all texts share says nothing of their intents
    normalize(vectors, copy=False)
    if (size := len(vectors)) <= MOST_IN_TREE:
        groups = _cluster(vectors, count)
    else:
        drawn = np.random.default_rng(seed).choice(size, MOST_IN_TREE, replace=False, p=uses / uses.sum())
        known = _cluster(vectors[drawn], count)
        groups = KNeighborsClassifier(_VOTERS, weights="distance").fit(vectors[drawn], known).predict(vectors)
        groups[drawn] = known
    fit = _fit(vectors, groups)
    usual = np.median(fit)
    is_far = (fit < _OUTLIER_FIT * usual) & (usual > _LOOSEST_FIT)
    if count is None:  # a frequent text that fits nowhere, such as a button's, is an intent by itself
        alone = is_far & (uses >= _OFTEN)
        groups[alone] = groups.max() + 1 + np.arange(alone.sum())
    else:  # the groups that were asked for each keep their best text
        order = np.argsort(-fit)
        is_far[order[np.unique(groups[order], return_index=True)[1]]] = False
    kept = ~is_far | (uses >= _OFTEN)
    numbers = np.full(size, -1)
    numbers[kept] = np.unique(groups[kept], return_inverse=True)[1]
    return Grouping(numbers, fit)
