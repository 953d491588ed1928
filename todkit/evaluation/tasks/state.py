"""Evaluation of dialogue state tracking."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, cast

from ...configuration.ontology import alternatives, value_key
from ...dialogue import Record, services_of
from ...inference.predictor import Predictor
from ...inference.processors.state import StateProcessor
from ..reports.outcomes import Label, Outcome, Review
from ..state import calibration_error, frame_accuracy, is_right, state_metrics
from .base import Answered, Evaluator, confidence_of

State = dict[str, list[str]]  # each slot that is set, with the values that it accepts


class StateLabel(NamedTuple):
    """A turn's state, and the last one before it. With that a window needs no earlier one to be trained on."""

    state: State
    before: State
    services: Sequence[str] = ()  # that the turn names
    in_dialogue: frozenset[str] = frozenset()  # that any turn names


def _true_labels(true: State, said: Mapping[str, str]) -> Iterator[Label]:
    """Yield the true labels. A slot that the model has right takes the model's spelling."""
    for slot, values in true.items():
        yield Label(slot, said[slot] if slot in said and is_right(said[slot], values, value_key) else "|".join(values))


class StateEvaluator(Evaluator[StateLabel]):
    name = "dst"
    needs = 'a "state" on a user turn'
    example = '{"messages": [{"role": "user", "content": "A hotel in the north.", "state": {"hotel-area": "north"}}]}'

    def find_targets(self, record: Record) -> dict[int, StateLabel]:
        targets, before = dict[int, StateLabel](), State()
        named = frozenset(name for message in record["messages"] for name in services_of(message))
        for index, message in enumerate(record["messages"]):
            if message["role"] == "user" and "state" in message:
                state = {slot: values for slot, value in message["state"].items() if (values := alternatives(value))}
                targets[index], before = StateLabel(state, before, services_of(message), named), state
        return targets

    def label_names(self, target: StateLabel) -> Iterable[str]:
        return target.state

    def _service_of(self, slot: str) -> str:
        """Return the service that the schema gives a slot, or else the start of a name such as `hotel-area`."""
        return (self.config.schema or {}).get(slot, {}).get("service") or slot.partition("-")[0].lower()

    def metrics(self, rows: Sequence[Answered[StateLabel]], predictor: Predictor) -> dict[str, float]:
        processor = cast(StateProcessor, predictor.processors[self.name])
        ontology, pairs = processor.ontology, [(row.target, row.answer) for row in rows]
        metrics = state_metrics([(true.state, said["state"]) for true, said in pairs], ontology.slots, value_key)
        slots = {*ontology.slots, *(slot for true, _ in pairs for slot in true.state)}
        named = {name for true, _ in pairs for name in true.services}
        own = {name: {slot for slot in slots if self._service_of(slot) == name} for name in named}
        frames = [(own[name], true.state, said["state"]) for true, said in pairs for name in true.services if own[name]]
        if frames:
            metrics["frame_accuracy"] = frame_accuracy(frames, value_key)
        metrics["calibration_error"] = calibration_error(
            (said["slots"][slot]["score"], is_right(value, true.state.get(slot, ()), value_key))
            for true, said in pairs
            for slot, value in said["state"].items()
        )
        labels = (label for true, _ in pairs for label in true.state.items())
        unknown = (f"{slot}={values[0]}" for slot, values in labels if not processor.knows(slot, values))
        copies = " unless they are copied from the text" if self.config.head == "tracker" else ""
        return metrics | {"unknown_labels": self.count_unknown(unknown, f"count as errors{copies}")}

    def review(self, rows: Sequence[Answered[StateLabel]], predictor: Predictor) -> Review:
        outcomes: list[Outcome] = []
        for dialogue, turn, _, target, answer in rows:
            goes_on = outcomes and outcomes[-1].dialogue == dialogue
            earlier = outcomes[-1].true ^ outcomes[-1].predicted if goes_on else frozenset()
            true = frozenset(_true_labels(target.state, answer["state"]))
            errors = true ^ (said := frozenset(Label(*each) for each in answer["state"].items()))
            wrong_slots = {each.name for each in errors - earlier or errors}
            confidence = confidence_of(cast(dict[str, float], answer["raw"]), wrong_slots)
            outcomes.append(Outcome(dialogue, turn, true, said, confidence, errors & earlier))
        return Review("slot", outcomes)
