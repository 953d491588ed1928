"""Extra negatives for the response contrastive loss."""

from collections.abc import Iterable

import numpy as np


class NegativePool:
    """The distinct system turns of a corpus. Until `cluster` is called they form one cluster."""

    def __init__(self, responses: Iterable[str]) -> None:
        self.texts = list(dict.fromkeys(responses))
        self._index = {text: index for index, text in enumerate(self.texts)}
        self.clusters = np.zeros(len(self.texts), dtype=np.int64)

    def cluster(self, vectors: np.ndarray, count: int, seed: int) -> None:
        from sklearn.cluster import MiniBatchKMeans  # slow to import

        self.clusters = MiniBatchKMeans(min(count, len(vectors)), random_state=seed).fit_predict(vectors)

    def draw(
        self, response: str, count: int, generator: np.random.Generator, also_true: Iterable[str] = ()
    ) -> list[str]:
        """Up to `count` other turns from the response's cluster, or from the corpus if the cluster is too small."""
        own = self._index[response]
        true = {own, *(self._index[text] for text in also_true)}
        candidates = np.flatnonzero(self.clusters == self.clusters[own])
        if len(candidates) <= count:
            candidates = np.arange(len(self.texts))
        drawn = generator.choice(candidates, min(count + len(true), len(candidates)), replace=False)
        return [self.texts[index] for index in drawn if index not in true][:count]
