"""Training for dialogue state tracking."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import torch
from transformers import PreTrainedConfig

from ...configuration.ontology import DONTCARE, value_key
from ...corpora.findings import short_list
from ...dialogue import Record, services_of
from ...errors import DataError
from ...evaluation.state import calibration_error, frame_accuracy, is_right, state_metrics
from ...modeling_tod.answers import Answer
from ..data.examples import Batch, CheckedRecords
from ..data.loaders import Evaluated
from ..data.schema_batches import schema_batch
from ..data.states import Step, label_rows, steps_of, value_numbers
from ..data.task_examples import Item, TaskExamples
from ..evaluating import Predicted
from .task import TaskTrainer


class TodBertDSTTrainer(TaskTrainer[Step]):
    """Trains `TodBertForDST`, whose ontology gains the training data's values. Reports joint and slot accuracy."""

    model_type = "todbert_dst"
    needs = 'a "state" on a user turn'
    example = '{"messages": [{"role": "user", "content": "A hotel in the north.", "state": {"hotel-area": "north"}}]}'

    @staticmethod
    def targets_of(record: Record, config: PreTrainedConfig) -> dict[int, Step]:
        return steps_of(record)

    @staticmethod
    def label_names(target: Step) -> Iterable[str]:
        return target.state

    def _values(self, record: Record) -> set[tuple[str, str]]:
        steps = steps_of(record).values()
        return {(slot, value) for step in steps for slot, values in step.state.items() for value in values}

    def stream_labels(self, record: Record) -> set[str]:
        return super().stream_labels(record) | {f"{slot}={value}" for slot, value in self._values(record)}

    def unknown_labels(self, record: Record) -> set[str]:
        """A schema's free slots need no list of values."""
        ontology, numbers = self.model.ontology, {slot: n for n, slot in enumerate(self.model.ontology.slots)}
        listed = {slot for slot, n in numbers.items() if not self.model.reads_schemas or ontology.sizes[n] > 2}
        values = ((slot, value) for slot, value in self._values(record) if slot in listed)
        lacking = {f"{slot}={value}" for slot, value in values if ontology.index(numbers[slot], value) is None}
        return super().unknown_labels(record) | lacking

    def answered_targets(self, record: Record, training: bool) -> Mapping[int, Step]:
        targets = super().answered_targets(record, training)
        if training or not targets or not self.model.carries_state:
            return targets
        turns = self.model.answered_turns([message["role"] for message in record["messages"]])
        return {
            turn: targets.get(turn) or Step({}, {}, False, services_of(record["messages"][turn]))
            for turn in turns
            if turn <= max(targets)
        }

    def learn_labels(self, dialogues: CheckedRecords) -> CheckedRecords:
        counts: dict[str, Counter[str]] = defaultdict(Counter)  # the dialogues in which a slot has a value
        for record in dialogues:
            steps = self.targets_of(record, self.model.config).values()
            for slot, value in dict.fromkeys(
                (slot, value) for step in steps for slot, values in step.state.items() for value in values
            ):
                counts[slot][value] += 1
        if not counts and not self.model.ontology.slots:
            raise DataError(f"Every state in the training data is empty. A valid record: {self.example}")
        values = {slot: [value for value, _ in counted.most_common()] for slot, counted in counts.items()}
        if self.model.reads_schemas:
            self._complete_schema(values)
            self._check_services(dialogues)
            return dialogues
        self.model.add_values(self.processing_class, values, new_slots=True)
        # A value is hidden about as often as its slot meets a new one, which teaches copying where it will be needed.
        self._hiding: dict[str, float] = defaultdict(float)
        for counted in counts.values():
            for key in map(value_key, counted):
                self._hiding[key] = max(self._hiding[key], len(counted) / (len(counted) + counted.total()))
        return dialogues

    def _complete_schema(self, values: Mapping[str, list[str]]) -> None:
        """A slot that only the data has is known by its name, and is copied from the text."""
        known = self.model.ontology
        if new := sorted(values.keys() - set(known.slots)):
            if len(new) == len(values) and known.slots:
                raise DataError(
                    f"None of the data's slots ({short_list(new)}) is in the model's schema "
                    f"({short_list(known.slots)}). Give the data's own, with --schema FILE or model.set_schema."
                )
            self._say_once(f"Slots that no schema describes are copied from the text: {short_list(new)}.")
        closed = {slot: number for number, slot in enumerate(known.slots) if known.sizes[number] > 2 and slot in values}
        if lacking := [
            f"{slot}={each}" for slot, n in closed.items() for each in values[slot] if known.index(n, each) is None
        ]:
            self._say_once(f"Added values that the schema's closed slots lack: {short_list(lacking)}.")
        self.model.add_values(
            self.processing_class, {slot: values[slot] if slot in closed else [] for slot in values}, True
        )

    def _check_services(self, dialogues: CheckedRecords) -> None:
        guide, unknown, lost = self.model.guide, [], []
        services = dict(zip(guide.ontology.slots, guide.services, strict=True))
        known = set(guide.services) - {""}
        for step in (step for record in dialogues if known for step in steps_of(record).values()):
            unknown += sorted(set(step.services) - known)
            if not known.isdisjoint(step.services):
                changed = (
                    slot for slot, values in step.state.items() if set(values).isdisjoint(step.before.get(slot, ()))
                )
                lost += [slot for slot in changed if services[slot] not in ("", *step.services)]
        if unknown:
            self._say_once(f"Turns name services that the schema lacks: {short_list(unknown)}.")
        if lost:
            self._say_once(
                f"Not learnt: {len(lost)} changes in turns that do not name their service, of {short_list(lost)}."
            )

    def encode_targets(self, items: Sequence[Item[Step]], inputs: Batch, training: bool) -> Batch:
        if self.model.reads_schemas:
            return schema_batch(self.model.guide, self.processing_class, items)
        labels, previous = label_rows(self.model.ontology, [step for item in items for step in item.targets])
        batch = {"labels": torch.tensor(labels)}
        if self.model.carries_state:
            batch["previous_labels"] = torch.tensor(previous)
            if training:
                batch["spans"] = torch.stack([self._hide(*pair) for pair in zip(items, inputs["spans"], strict=True)])
        return batch

    def _hide(self, item: Item[Step], spans: torch.Tensor) -> torch.Tensor:
        """Mark some of the window's true values as unknown to the ontology."""
        keys = {value_key(value) for step in item.targets for values in step.state.values() for value in values}
        hidden = [key for key in sorted(keys - {DONTCARE}) if item.generator.random() < self._hiding[key]]
        numbers = torch.tensor([self.model.mentions.numbers[key] for key in hidden], dtype=spans.dtype)
        return torch.where(torch.isin(spans, numbers), -spans, spans)

    def _service_of(self, slot: str) -> str:
        """As the schema says, or else as in `hotel-area`."""
        return (self.model.config.schema or {}).get(slot, {}).get("service") or slot.partition("-")[0].lower()

    def _answers(self, evaluated: Evaluated[Item[Step]]) -> list[tuple[Step, Answer]]:
        return [pair for pair in self.targets_and_answers(evaluated, details=True) if pair[0].is_labelled]

    def predictions(self, examples: TaskExamples[Step], evaluated: Evaluated[Item[Step]]) -> Predicted:
        """[turns, slots] numbers of values. One that the ontology lacks is -1 if it is predicted, and -100 if true."""
        ontology, answers = self.model.ontology, self._answers(evaluated)
        turns = [(step.state, {slot: [each] for slot, each in answer["state"].items()}) for step, answer in answers]
        predicted = torch.tensor([value_numbers(ontology, said, {}) for _, said in turns])
        return predicted.clamp(min=-1), torch.tensor([value_numbers(ontology, true, said) for true, said in turns])

    def score(self, evaluated: Evaluated[Item[Step]]) -> dict[str, float]:
        ontology, answers = self.model.ontology, self._answers(evaluated)
        metrics = state_metrics([(step.state, answer["state"]) for step, answer in answers], ontology.slots, value_key)
        named = {name for step, _ in answers for name in step.services}
        slots = {*ontology.slots, *(slot for step, _ in answers for slot in step.state)}
        own = {name: {slot for slot in slots if self._service_of(slot) == name} for name in named}
        if frames := [
            (own[name], step.state, said["state"]) for step, said in answers for name in step.services if own[name]
        ]:
            metrics["frame_accuracy"] = frame_accuracy(frames, value_key)
        metrics["calibration_error"] = calibration_error(
            (answer["slots"][slot]["score"], is_right(value, step.state.get(slot, ()), value_key))
            for step, answer in answers
            for slot, value in answer["state"].items()
        )
        numbers = {slot: number for number, slot in enumerate(ontology.slots)}
        free = {slot for slot, number in numbers.items() if self.model.reads_schemas and ontology.sizes[number] == 2}
        unknown = (
            f"{slot}={values[0]}"
            for step, _ in answers
            for slot, values in step.state.items()
            if slot not in free and (slot not in numbers or ontology.index(numbers[slot], values) is None)
        )
        copies = " unless they are copied from the text" if self.model.config.head == "tracker" else ""
        return metrics | {"unknown_labels": self.report_unknown(unknown, f"count as errors{copies}")}
