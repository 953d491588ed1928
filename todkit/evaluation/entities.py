"""Entities: precision, recall and F1 over whole spans."""

from collections import Counter
from collections.abc import Iterable

Span = tuple[str, int, int]  # a kind of entity, its start and its end


def entity_metrics(turns: Iterable[tuple[set[Span], set[Span]]]) -> dict[str, float]:
    """Percentages over (gold, predicted) pairs. A span is right only with its exact ends and its kind.

    `f1` counts all spans alike, and `macro_f1` is the mean over the kinds that are true or predicted somewhere.
    """
    hits: Counter[str] = Counter()
    true: Counter[str] = Counter()
    said: Counter[str] = Counter()
    for gold, predicted in turns:
        for counts, spans in ((hits, gold & predicted), (true, gold), (said, predicted)):
            counts.update(kind for kind, _, _ in spans)
    if not (sizes := true + said):
        return dict.fromkeys(("f1", "precision", "recall", "macro_f1"), 100.0)
    return {
        "f1": 200 * hits.total() / sizes.total(),
        "precision": 100 * hits.total() / max(said.total(), 1),
        "recall": 100 * hits.total() / max(true.total(), 1),
        "macro_f1": 200 * sum(hits[kind] / sizes[kind] for kind in sorted(sizes)) / len(sizes),
    }
