"""The labels of state tracking."""

from collections.abc import Sequence
from typing import NamedTuple

from ...configuration.ontology import Ontology, alternatives
from ...dialogue import Record, services_of
from ...modeling_tod.kernels.token_loss import IGNORE

State = dict[str, list[str]]  # each slot that is set, with the values that it accepts


class Step(NamedTuple):
    """A turn's state, and the last one before it. With that a window needs no earlier one to be trained on."""

    state: State
    before: State
    is_labelled: bool = True  # a turn without a label moves the state too, and is not scored
    services: Sequence[str] = ()  # that the turn names
    in_dialogue: frozenset[str] = frozenset()  # that any turn names


def steps_of(record: Record) -> dict[int, Step]:
    steps: dict[int, Step] = {}
    before: State = {}
    named = frozenset(name for message in record["messages"] for name in services_of(message))
    for index, message in enumerate(record["messages"]):
        if message["role"] == "user" and "state" in message:
            state = {slot: values for slot, value in message["state"].items() if (values := alternatives(value))}
            steps[index], before = Step(state, before, True, services_of(message), named), state
    return steps


def value_numbers(ontology: Ontology, state: State, before: State) -> list[int]:
    """Each slot's value as a number. Of several that are accepted, the one that the slot had already."""
    numbers = []
    for number, slot in enumerate(ontology.slots):
        values = state.get(slot)
        index = ontology.index(number, [*sorted(set(before.get(slot, ())) & set(values)), *values]) if values else 0
        numbers.append(IGNORE if index is None else index)
    return numbers


def label_rows(ontology: Ontology, steps: Sequence[Step]) -> tuple[list[list[int]], list[list[int]]]:
    """The labels and the previous labels of some turns."""
    unlabelled = [IGNORE] * len(ontology.slots)
    return (
        [value_numbers(ontology, each.state, each.before) if each.is_labelled else unlabelled for each in steps],
        [value_numbers(ontology, each.before, each.state) if each.is_labelled else unlabelled for each in steps],
    )
