"""Lay out groups of texts on a plane, with names that do not overlap."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE

MOST_POINTS = 1200
WIDTH, HEIGHT, _MARGIN = 1000, 700, 24


class Point(NamedTuple):
    x: int
    y: int
    group: int  # -1 for an outlier
    text: str


class Caption(NamedTuple):
    x: int
    y: int
    group: int


def map_points(vectors: np.ndarray, groups: np.ndarray, texts: Sequence[str], seed: int = 0) -> list[Point]:
    """A t-SNE map of some of the texts. Each group has its share of them, and at least one."""
    order = np.random.default_rng(seed).permutation(len(groups))
    firsts = order[np.unique(groups[order], return_index=True)[1]]
    rows = np.union1d(firsts, order[: max(MOST_POINTS - len(firsts), 0)])
    if len(rows) < 4 or not np.ptp(vectors[rows], axis=0).any():
        return []
    reduced = PCA(min(64, *vectors[rows].shape), random_state=seed).fit_transform(vectors[rows])
    places = TSNE(perplexity=min(20, len(rows) / 4), max_iter=500, random_state=seed).fit_transform(reduced)
    places = (places - places.min(0)) / np.ptp(places, axis=0).clip(1e-9)
    places = _MARGIN + places * (np.array([WIDTH, HEIGHT]) - 2 * _MARGIN)
    return [Point(int(x), int(y), int(groups[row]), texts[row]) for row, (x, y) in zip(rows, places, strict=True)]


def captions(points: Sequence[Point], names: Sequence[str], font_size: int) -> list[Caption]:
    """Each name above its group's most central point, unless an earlier name is in the way."""
    placed: list[tuple[Caption, float]] = []
    for group, name in enumerate(names):
        if not len(own := np.array([(each.x, each.y) for each in points if each.group == group])):
            continue
        x, y = own[np.abs(own - np.median(own, 0)).sum(1).argmin()]
        half = font_size * sum(0.3 if character.isascii() else 0.5 for character in name)
        new = Caption(int(np.clip(x, half, WIDTH - half)), int(max(y - 8, font_size)), group)
        if all(abs(new.x - old.x) > half + its or abs(new.y - old.y) > 1.5 * font_size for old, its in placed):
            placed.append((new, half))
    return [caption for caption, _ in placed]
