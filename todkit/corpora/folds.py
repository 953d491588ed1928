"""Divide records into folds for cross-validation."""

import random
from collections import Counter, defaultdict

from .splits import LabelsOf, Records, identity


def assign_folds(records: Records, count: int, labels_of: LabelsOf, seed: int) -> list[int]:
    """Return each record's fold. Copies share one, and each label is spread evenly, the rarest first."""
    copies = defaultdict[bytes, list[int]](list)
    for number, record in enumerate(records):
        copies[identity(record)].append(number)
    groups = [(own, {label for number in own for label in labels_of(records[number])}) for own in copies.values()]
    random.Random(seed).shuffle(groups)
    uses = Counter(label for _, labels in groups for label in labels)
    rarest = [min(labels, key=lambda label: (uses[label], label), default=None) for _, labels in groups]
    held, sizes, folds = [Counter[str | None]() for _ in range(count)], [0] * count, [0] * len(records)
    for label, (numbers, labels) in sorted(zip(rarest, groups, strict=True), key=lambda pair: uses[pair[0] or ""]):
        fold = min(range(count), key=lambda fold: (held[fold][label], sizes[fold]))
        held[fold].update(labels or [None])
        sizes[fold] += len(numbers)
        for number in numbers:
            folds[number] = fold
    return folds
