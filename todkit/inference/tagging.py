"""BIOES tags: each unit of a turn is outside an entity, or its first, an inner, its last or its only unit."""

from typing import NamedTuple

import numpy as np

OUTSIDE, FIRST, INNER, LAST, ONLY = range(5)
TAGS = 5
FEATURE_TYPES = ("date", "time", "number", "money", "duration", "email", "phone", "url")  # of `value_features`
CAPITALIZED = 1 + len(FEATURE_TYPES) * (TAGS - 1)  # the feature after those of the types, and the last


class TaggedSpan(NamedTuple):
    first: int
    last: int
    kind: int
    score: float  # the probability of the tag and kind of its least sure unit


def tags_of(length: int) -> list[int]:
    """Return the tags of an entity of that many units."""
    return [ONLY] if length == 1 else [FIRST, *[INNER] * (length - 2), LAST]


def _closed_totals(tags: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """Return the log probability of all readings of the first 0, 1, 2... units that leave no entity open."""
    totals, opened = [0.0], np.full(kinds.shape[1], -np.inf)
    for tag, kind in zip(tags, kinds, strict=True):
        closed = totals[-1]
        ending = np.logaddexp.reduce(np.logaddexp(closed + tag[ONLY], opened + tag[LAST]) + kind)
        totals.append(np.logaddexp(closed + tag[OUTSIDE], ending))
        opened = np.logaddexp(closed + tag[FIRST], opened + tag[INNER]) + kind
    return np.array(totals)


def with_marginals(spans: list[TaggedSpan], tags: np.ndarray, kinds: np.ndarray) -> list[TaggedSpan]:
    """Score each span by its probability among all well-formed readings, by the forward-backward algorithm."""
    if not spans:
        return spans
    before = _closed_totals(tags, kinds)
    after = _closed_totals(tags[::-1, [OUTSIDE, LAST, INNER, FIRST, ONLY]], kinds[::-1])[::-1]

    def marginal(span: TaggedSpan) -> float:
        own = np.arange(span.first, span.last + 1)
        inside = (tags[own, tags_of(len(own))] + kinds[own, span.kind]).sum()
        return min(float(np.exp(before[span.first] + inside + after[span.last + 1] - before[-1])), 1.0)

    return [span._replace(score=marginal(span)) for span in spans]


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
