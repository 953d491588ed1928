"""BIOES tags: each unit of a turn is outside an entity, or its first, an inner, its last or its only unit."""

import math
from typing import NamedTuple

import numpy as np

OUTSIDE, FIRST, INNER, LAST, ONLY = range(5)
TAGS = 5
_TINY = 1e-300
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


def _unit_scores(first: int, last: int, kind: int, tags: np.ndarray, kinds: np.ndarray) -> list[float]:
    own = enumerate(tags_of(last + 1 - first), first)
    return [tags.item(unit, tag) + kinds.item(unit, kind) for unit, tag in own]


def _closed_totals(tags: np.ndarray, kinds: np.ndarray) -> list[float]:
    """Return the log probability of all readings of the first 0, 1, 2... units that leave no entity open.

    It takes probabilities, and scales its sums at each unit so that they do not underflow.
    """
    totals, scale, closed, opened, all_open = [0.0], 0.0, 1.0, np.zeros(kinds.shape[1]), 0.0
    for tag, kind in zip(tags.tolist(), kinds, strict=True):
        going_on = float(opened @ kind) if all_open else 0.0
        all_open, starts = closed * tag[FIRST] + going_on * tag[INNER], closed * tag[FIRST]
        closed = closed * (tag[OUTSIDE] + tag[ONLY]) + going_on * tag[LAST]
        totals.append(scale + math.log(max(closed, _TINY)))
        size = max(closed + all_open, _TINY)
        opened, closed, scale = (
            (opened * (tag[INNER] / size) + starts / size) * kind,
            closed / size,
            scale + math.log(size),
        )
    return totals


def with_marginals(spans: list[TaggedSpan], tags: np.ndarray, kinds: np.ndarray) -> list[TaggedSpan]:
    """Score each span by its probability among all well-formed readings, by the forward-backward algorithm."""
    if not spans:
        return spans
    tag_shares, kind_shares = np.exp(tags, dtype=float), np.exp(kinds, dtype=float)
    before = _closed_totals(tag_shares, kind_shares)
    after = _closed_totals(tag_shares[::-1, [OUTSIDE, LAST, INNER, FIRST, ONLY]], kind_shares[::-1])[::-1]

    def marginal(span: TaggedSpan) -> float:
        inside = sum(_unit_scores(span.first, span.last, span.kind, tags, kinds))
        return math.exp(min(before[span.first] + inside + after[span.last + 1] - before[-1], 0))

    return [span._replace(score=marginal(span)) for span in spans]


def best_spans(tags: np.ndarray, kinds: np.ndarray) -> list[TaggedSpan]:
    """Find the likeliest entities, from each unit's log probabilities of tags and of kinds."""
    found = _greedy_spans(tags, kinds)
    spans = _viterbi_spans(tags, kinds) if found is None else found
    return [TaggedSpan(*span, math.exp(min(_unit_scores(*span, tags, kinds)))) for span in spans]


def _greedy_spans(tags: np.ndarray, kinds: np.ndarray) -> list[tuple[int, int, int]] | None:
    """Give each unit its own best tag and kind. Most often these fit together, and then no reading is likelier."""
    with_kinds = tags + kinds.max(1, keepdims=True)
    with_kinds[:, OUTSIDE] = tags[:, OUTSIDE]
    spans, first, best_kinds = [], None, kinds.argmax(1).tolist()
    for unit, tag in enumerate(with_kinds.argmax(1).tolist()):
        if (tag in (INNER, LAST)) != (first is not None and best_kinds[first] == best_kinds[unit]):
            return None
        if first is not None and tag not in (INNER, LAST):
            return None
        if tag in (LAST, ONLY):
            spans.append((unit if first is None else first, unit, best_kinds[unit]))
        first = unit if tag == FIRST else first if tag == INNER else None
    return spans if first is None else None


def _viterbi_spans(tags: np.ndarray, kinds: np.ndarray) -> list[tuple[int, int, int]]:
    # For the units so far: the best score with no entity open, and with one of each kind open, and where it began.
    closed, opened, began = 0.0, np.full(kinds.shape[1], -np.inf), np.zeros(kinds.shape[1], dtype=np.int64)
    ending: list[tuple[int, int] | None] = []  # the start and kind of the entity that the best closed way ends with
    for unit, (tag, kind) in enumerate(zip(tags.tolist(), kinds, strict=True)):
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
            spans.append((first, last, number))
        last = first - 1
    return spans[::-1]
