"""BIOES tags: each unit of a turn is outside an entity, or its first, an inner, its last or its only unit."""

from typing import NamedTuple

import numpy as np

OUTSIDE, FIRST, INNER, LAST, ONLY = range(5)
TAGS = 5


class TaggedSpan(NamedTuple):
    first: int
    last: int
    kind: int
    score: float  # the probability of the tag and kind of its least sure unit


def tags_of(length: int) -> list[int]:
    """Return the tags of an entity of that many units."""
    return [ONLY] if length == 1 else [FIRST, *[INNER] * (length - 2), LAST]


def best_spans(tags: np.ndarray, kinds: np.ndarray) -> list[TaggedSpan]:
    """Find the likeliest entities by Viterbi's algorithm, from each unit's log probabilities of tags and of kinds."""
    # For the units so far: the best score with no entity open, and with one of each kind open, and where it began.
    closed, opened, began = 0.0, np.full(kinds.shape[1], -np.inf), np.zeros(kinds.shape[1], dtype=np.int64)
    ending: list[tuple[int, int] | None] = []  # the start and kind of the entity that the best closed way ends with
    for unit, (tag, kind) in enumerate(zip(tags, kinds, strict=True)):
        alone, finished = closed + tag[ONLY] + kind, opened + tag[LAST] + kind
        best = int(np.maximum(alone, finished).argmax())
        score, start = max((alone[best], unit), (finished[best], int(began[best])))
        ending.append((start, best) if score > closed + tag[OUTSIDE] else None)
        new, longer = closed + tag[FIRST], opened + tag[INNER]
        began, opened = np.where(new > longer, unit, began), np.maximum(new, longer) + kind
        closed = max(score, closed + tag[OUTSIDE])
    spans, last = [], len(ending) - 1
    while last >= 0:
        first, number = ending[last] or (last, None)
        if number is not None:
            own = np.arange(first, last + 1)
            least = (tags[own, tags_of(len(own))] + kinds[own, number]).min()
            spans.append(TaggedSpan(first, last, number, float(np.exp(least))))
        last = first - 1
    return spans[::-1]
