"""Dialogue state tracking: accuracy, and how well scores foretell it."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from statistics import fmean

# Each slot that is set, with the values that count as right for it.
GoldState = Mapping[str, Sequence[str]]


def is_right(value: str, accepted: Iterable[str], key: Callable[[str], str]) -> bool:
    return key(value) in map(key, accepted)


def wrong_slots(gold: GoldState, predicted: Mapping[str, str], key: Callable[[str], str]) -> set[str]:
    right = {slot for slot, value in predicted.items() if is_right(value, gold.get(slot, ()), key)}
    return (gold.keys() | predicted.keys()) - right


def state_metrics(
    turns: Iterable[tuple[GoldState, Mapping[str, str]]], slots: Collection[str], key: Callable[[str], str]
) -> dict[str, float]:
    """Return percentages over (gold, predicted) pairs. A slot that occurs in a pair counts even if `slots` lacks it.

    `joint_accuracy` is the share of turns with every slot right, and `slot_accuracy` the share of slots. Values with
    the same `key` are spellings of one value.
    """
    every, wrong = set(slots), []
    for gold, predicted in turns:
        every |= gold.keys() | predicted.keys()
        wrong.append(len(wrong_slots(gold, predicted, key)))
    return {
        "joint_accuracy": 100 * wrong.count(0) / len(wrong),
        "slot_accuracy": 100 * (1 - sum(wrong) / max(len(wrong) * len(every), 1)),
    }


def frame_accuracy(
    frames: Iterable[tuple[Collection[str], GoldState, Mapping[str, str]]], key: Callable[[str], str]
) -> float:
    """SGD's joint accuracy: the percentage of (one service's slots, gold, predicted) with all those slots right."""
    return 100 * fmean(wrong_slots(gold, predicted, key).isdisjoint(slots) for slots, gold, predicted in frames)


def calibration_error(answers: Iterable[tuple[float, bool]], bins: int = 10) -> float:
    """In points, how far (score, is right) pairs lie from being right as often as their scores say.

    Scores fall into bins of equal width, and each bin's gap counts by its size. With no answers it is 0.
    """
    gaps, count = [0.0] * bins, 0
    for score, right in answers:
        gaps[min(int(score * bins), bins - 1)] += score - right
        count += 1
    return 100 * sum(map(abs, gaps)) / max(count, 1)
