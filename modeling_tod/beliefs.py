"""From what each turn writes to the state of a dialogue."""

from collections.abc import Sequence

from ..configuration.ontology import NONE, value_key
from .answers import Answer, Belief, Memory, Place, Reading, SlotDetails, Written
from .heads.carrying import CHOICES
from .losses.state import carry

_UNSET = Belief({NONE: 1.0}, -1, None)


def updated(belief: Belief, turn: int, gate: float, written: Sequence[Written]) -> Belief:
    spelt = {value_key(text): text for text in belief.chances}  # two spellings of a copied value are one value
    merged: dict[str, float] = {}
    places: dict[str, Place | None] = {}
    for text, probability, place in written:
        text = spelt.setdefault(value_key(text), text)
        merged[text] = merged.get(text, 0) + probability
        places.setdefault(text, place)
    chances = dict(sorted(carry(belief.chances, gate, merged).items(), key=lambda pair: -pair[1])[:CHOICES])
    best = next(iter(chances))
    return belief._replace(chances=chances) if best == belief.value else Belief(chances, turn, places.get(best))


def details_of(belief: Belief) -> SlotDetails:
    details = SlotDetails(score=belief.chances[belief.value], turn=belief.turn, start=None, end=None)
    if belief.place and belief.place["turn"] == belief.turn:
        details["start"], details["end"] = belief.place["start"], belief.place["end"]
    elif belief.place:
        details["source"] = belief.place.copy()
    return details


def state_after(reading: Reading, memory: Memory) -> Answer:
    """`memory` holds each slot's likeliest values, so the state outlives the window."""
    for slot, (gate, written) in reading["written"].items():
        memory[slot] = updated(memory.get(slot, _UNSET), reading["turn"], gate, written)
    held = {slot: memory[slot] for slot in sorted(memory) if memory[slot].value != NONE}
    answer = Answer(state={slot: belief.value for slot, belief in held.items()})
    if reading["details"]:
        answer["slots"] = {slot: details_of(belief) for slot, belief in held.items()}
    return answer
