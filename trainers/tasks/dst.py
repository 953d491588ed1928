"""Training for dialogue state tracking."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import torch

from ...configuration.ontology import DONTCARE, value_key
from ...corpora.findings import short_list
from ...dialogue import Record
from ...errors import DataError
from ...evaluation.tasks.base import Answered
from ...evaluation.tasks.state import StateLabel
from ...inference.processors.state import StateProcessor
from ..data.examples import Batch, CheckedRecords, Predicted
from .base import Item, TaskBatches, TrainingTask
from .state_batches import label_rows, schema_batch, value_numbers


class StateTraining(TrainingTask[StateLabel]):
    name = "dst"
    processor: StateProcessor

    def _values(self, record: Record) -> list[tuple[str, str]]:
        """Return each pair of a slot and a value that a dialogue has, once."""
        states = (label.state for label in self.evaluator.find_targets(record).values())
        return list(dict.fromkeys((slot, each) for state in states for slot in state for each in state[slot]))

    def _count_values(self, records: Sequence[Record]) -> dict[str, Counter[str]]:
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for slot, value in (pair for record in records for pair in self._values(record)):
            counts[slot][value] += 1
        return counts

    def stream_labels(self, record: Record) -> set[str]:
        return super().stream_labels(record) | {f"{slot}={value}" for slot, value in self._values(record)}

    def unknown_labels(self, record: Record) -> set[str]:
        return {f"{slot}={value}" for slot, value in self._values(record) if not self.processor.knows(slot, [value])}

    def learn_labels(self, records: Sequence[Record]) -> None:
        values = {slot: [value for value, _ in own.most_common()] for slot, own in self._count_values(records).items()}
        if not values and not self.processor.ontology.slots:
            raise DataError(f"Every state in the training data is empty. A valid record: {self.evaluator.example}")
        if self.processor.reads_schemas:
            self._complete_schema(values)
            self._check_services(records)
        else:
            self.model.add_values(self.tokenizer, values, new_slots=True)

    def prepare_data(self, records: CheckedRecords) -> CheckedRecords:
        # A value is hidden about as often as its slot meets a new one, which teaches copying where it will be needed.
        self._hiding: dict[str, float] = defaultdict(float)
        for counted in self._count_values(records).values():
            share = len(counted) / (len(counted) + counted.total())
            self._hiding |= {key: max(self._hiding[key], share) for key in map(value_key, counted)}
        return records

    def _complete_schema(self, values: Mapping[str, list[str]]) -> None:
        """Add what only the data has. Such a slot is known by its name, and is copied from the text."""
        known, warn = self.processor.ontology, self.evaluator.warn_once
        if new := sorted(values.keys() - set(known.slots)):
            if len(new) == len(values) and known.slots:
                raise DataError(
                    f"None of the data's slots ({short_list(new)}) is in the model's schema "
                    f"({short_list(known.slots)}). Give the data's own, with --schema FILE or model.set_schema."
                )
            warn(f"Slots that no schema describes are copied from the text: {short_list(new)}.")
        lacking = {
            slot: [each for each in values[slot] if slot not in new and not self.processor.knows(slot, [each])]
            for slot in values
        }
        if named := [f"{slot}={each}" for slot in sorted(lacking) for each in lacking[slot]]:
            warn(f"Added values that the schema's closed slots lack: {short_list(named)}.")
        self.model.add_values(self.tokenizer, lacking, new_slots=True)

    def _check_services(self, records: Sequence[Record]) -> None:
        guide, unknown, lost, warn = self.processor.guide, [], [], self.evaluator.warn_once
        services, known = dict(zip(guide.ontology.slots, guide.services, strict=True)), set(guide.services) - {""}
        for label in (each for record in records if known for each in self.evaluator.find_targets(record).values()):
            unknown += sorted(set(label.services) - known)
            if not known.isdisjoint(label.services):
                changed = (slot for slot, own in label.state.items() if set(own).isdisjoint(label.before.get(slot, ())))
                lost += [slot for slot in changed if services[slot] not in ("", *label.services)]
        if unknown:
            warn(f"Turns name services that the schema lacks: {short_list(unknown)}.")
        if lost:
            warn(f"Not learnt: {len(lost)} changes in turns that do not name their service, of {short_list(lost)}.")

    def encode_targets(self, items: Sequence[Item[StateLabel]], inputs: Batch) -> Batch:
        if self.processor.reads_schemas:
            return schema_batch(self.processor.guide, self.predictor.encoder, self.config, items)
        labels, previous = label_rows(self.processor.ontology, [label for item in items for label in item.targets])
        batch = {"labels": labels, "previous_labels": previous} if self.processor.is_tracker else {"labels": labels}
        if self.processor.is_tracker and items[0].training:
            batch["spans"] = torch.stack([self._hide(*pair) for pair in zip(items, inputs["spans"], strict=True)])
        return batch

    def _hide(self, item: Item[StateLabel], spans: torch.Tensor) -> torch.Tensor:
        """Mark some of the window's true values as unknown to the ontology."""
        keys = {value_key(value) for label in item.targets for values in label.state.values() for value in values}
        hidden = [key for key in sorted(keys - {DONTCARE}) if item.generator.random() < self._hiding[key]]
        numbers = torch.tensor([self.processor.mentions.numbers[key] for key in hidden], dtype=spans.dtype)
        return torch.where(torch.isin(spans, numbers), -spans, spans)

    def predictions(self, batches: TaskBatches[StateLabel], answered: Sequence[Answered[StateLabel]]) -> Predicted:
        """Return [turns, slots] numbers of values. One that the ontology lacks is -1 if predicted, and -100 if true."""
        ontology = self.processor.ontology
        turns = [(row.target.state, {slot: [each] for slot, each in row.answer["state"].items()}) for row in answered]
        predicted = torch.tensor([value_numbers(ontology, said, {}) for _, said in turns])
        return predicted.clamp(min=-1), torch.tensor([value_numbers(ontology, true, said) for true, said in turns])
