"""Dialogue state tracking: joint and slot accuracy."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

# Each slot that is set, with the values that count as right for it.
GoldState = Mapping[str, Sequence[str]]


def state_metrics(
    turns: Iterable[tuple[GoldState, Mapping[str, str]]], slots: Collection[str], key: Callable[[str], str]
) -> dict[str, float]:
    """Percentages over (gold, predicted) pairs. A slot that occurs in a pair counts even if `slots` lacks it.

    `joint_accuracy` is the share of turns with every slot right, and `slot_accuracy` the share of slots. Values with
    the same `key` are spellings of one value.
    """
    every, wrong = set(slots), []
    for gold, predicted in turns:
        present = gold.keys() | predicted.keys()
        every |= present
        right = (key(predicted[slot]) in map(key, gold[slot]) for slot in gold.keys() & predicted.keys())
        wrong.append(len(present) - sum(right))
    return {
        "joint_accuracy": 100 * wrong.count(0) / len(wrong),
        "slot_accuracy": 100 * (1 - sum(wrong) / max(len(wrong) * len(every), 1)),
    }
