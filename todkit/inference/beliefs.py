"""A dialogue's belief state: each slot's likeliest values, which outlive the window in which they were said."""

from collections.abc import Sequence
from typing import NamedTuple

from ..configuration.ontology import NONE, value_key
from .answers import Place, SlotDetails

CHOICES = 4  # values that are kept for a slot, of those written at a turn and of those believed
Candidate = tuple[str, float, Place | None]  # a value, its probability, and where it was said


class Belief(NamedTuple):
    probabilities: dict[str, float]  # of a slot's likeliest values, the best first
    turn: int  # since which the best one has led
    place: Place | None  # where that one was said

    @property
    def value(self) -> str:
        return next(iter(self.probabilities))

    def details(self) -> SlotDetails:
        details = SlotDetails(score=self.probabilities[self.value], turn=self.turn, start=None, end=None)
        if self.place and self.place["turn"] == self.turn:
            details["start"], details["end"] = self.place["start"], self.place["end"]
        elif self.place:
            details["source"] = self.place.copy()
        return details


UNSET = Belief({NONE: 1.0}, -1, None)


def carry(belief: dict[str, float], gate: float, written: dict[str, float]) -> dict[str, float]:
    """P_t(v) = (1 − g)·P_(t−1)(v) + g·Q(v)"""
    return {value: (1 - gate) * belief.get(value, 0) + gate * written.get(value, 0) for value in belief | written}


def update_belief(belief: Belief, turn: int, gate: float, candidates: Sequence[Candidate]) -> Belief:
    spelt = {value_key(text): text for text in belief.probabilities}  # two spellings of a copied value are one value
    merged: dict[str, float] = {}
    places: dict[str, Place | None] = {}
    for text, probability, place in candidates:
        text = spelt.setdefault(value_key(text), text)
        merged[text] = merged.get(text, 0) + probability
        places.setdefault(text, place)
    kept = dict(sorted(carry(belief.probabilities, gate, merged).items(), key=lambda pair: -pair[1])[:CHOICES])
    best = next(iter(kept))
    return belief._replace(probabilities=kept) if best == belief.value else Belief(kept, turn, places.get(best))
