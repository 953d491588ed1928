"""Describe dialogues in one pass: counts, lengths, labels, duplicates and overlap."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import permutations

import numpy as np

from ..dialogue import Json, Record, intents_of
from .entities import are_spans
from .splits import identity

_LABELS_SHOWN = 10  # at each end of a long list


def _spread(counts: Counter[int]) -> dict[str, float]:
    """The least, median, mean and greatest of the numbers that were counted."""
    if not (total := counts.total()):
        return {}
    median = int(np.quantile(list(counts), 0.5, weights=list(counts.values()), method="inverted_cdf"))
    mean = sum(value * count for value, count in counts.items()) / total
    return {"min": min(counts), "median": median, "mean": round(mean, 1), "max": max(counts)}


def lookalikes(labels: Iterable[str]) -> list[list[str]]:
    """Groups of labels that differ only in letter case, spaces, hyphens or underscores."""
    groups = defaultdict(list)
    for label in sorted(labels):
        groups[re.sub(r"[\s_-]", "", label.casefold())].append(label)
    return [group for group in groups.values() if len(group) > 1]


def _balance(counts: Counter[str]) -> dict[str, Json]:
    ranked = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
    found: dict[str, Json] = {"distinct": len(ranked)}
    if alike := lookalikes(counts):
        found["lookalikes"] = alike
    if len(ranked) <= 2 * _LABELS_SHOWN:
        return found | {"counts": dict(ranked)}
    return found | {"commonest": dict(ranked[:_LABELS_SHOWN]), "rarest": dict(ranked[-_LABELS_SHOWN:])}


class Summary:
    """Takes records one at a time. It keeps two short digests of each, and no text."""

    def __init__(self) -> None:
        self._splits: Counter[str] = Counter()
        self._roles: Counter[str] = Counter()
        self._turns: Counter[int] = Counter()
        self._words: Counter[int] = Counter()
        self._labels: dict[str, Counter[str]] = defaultdict(Counter)
        self._with_personas = 0
        self._texts: set[int] = set()
        self._sets: dict[str, Counter[bytes]] = defaultdict(Counter)

    def add(self, record: Record, source: str = "") -> None:
        """Dialogues of another `source` or split are another set, for the overlap."""
        messages, split = record["messages"], record["split"]
        self._splits[split or "none"] += 1
        self._turns[len(messages)] += 1
        self._with_personas += bool(record["personas"])
        for message in messages:
            self._roles[message["role"]] += 1
            self._words[len(message["content"].split())] += 1
            self._labels["intents"].update(intents_of(message))
            if are_spans(spans := message.get("entities")):
                self._labels["entities"].update(str(span["entity"]) for span in spans)
            self._labels["acts"].update(message.get("acts", ()))
            self._labels["slots"].update(message.get("state", {}).keys())
        self._texts.add(hash(tuple((message["role"], message["content"]) for message in messages)))
        self._sets[" ".join(filter(None, (source, split))) or "none"][identity(record)] += 1

    def report(self) -> dict[str, Json]:
        overlap: list[dict[str, Json]] = [
            {"of": first, "also_in": second, "dialogues": sum(ours[key] for key in ours.keys() & theirs.keys())}
            for (first, ours), (second, theirs) in permutations(self._sets.items(), 2)
        ]
        return {
            "dialogues": self._splits.total(),
            "splits": dict(self._splits),
            "messages": self._roles.total(),
            "roles": dict(self._roles),
            "empty_messages": self._words[0],
            "messages_per_dialogue": _spread(self._turns),
            "words_per_message": _spread(self._words),
            "labels": {kind: _balance(counts) for kind, counts in self._labels.items() if counts},
            "dialogues_with_personas": self._with_personas,
            "duplicates": self._splits.total() - len(self._texts),
            "overlap": [each for each in overlap if each["dialogues"]],
        }
