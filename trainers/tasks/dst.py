"""Training for dialogue state tracking."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import torch
from transformers import PreTrainedConfig

from ...configuration.ontology import DONTCARE, alternatives, value_key
from ...dialogue import Record
from ...errors import DataError
from ...evaluation.state import state_metrics
from ...modeling_tod.kernels.token_loss import IGNORE
from ..data.examples import Batch, CheckedRecords
from ..data.loaders import Evaluated
from ..data.task_examples import Item, TaskExamples
from ..evaluating import Predicted
from .task import TaskTrainer

State = dict[str, list[str]]  # each slot that is set, with the values that it accepts


class Step(NamedTuple):
    """A turn's state, and the last one before it. With that a window needs no earlier one to be trained on."""

    state: State
    before: State
    is_labelled: bool = True


_UNLABELLED = Step({}, {}, is_labelled=False)  # such a turn moves the state too, and is not scored


class TodBertDSTTrainer(TaskTrainer[Step]):
    """Trains `TodBertForDST`, whose ontology gains the training data's values. Reports joint and slot accuracy."""

    model_type = "todbert_dst"
    needs = 'a "state" on a user turn'
    example = '{"messages": [{"role": "user", "content": "A hotel in the north.", "state": {"hotel-area": "north"}}]}'

    @staticmethod
    def targets_of(record: Record, config: PreTrainedConfig) -> dict[int, Step]:
        targets: dict[int, Step] = {}
        before: State = {}
        for index, message in enumerate(record["messages"]):
            if message["role"] == "user" and "state" in message:
                state = {slot: values for slot, value in message["state"].items() if (values := alternatives(value))}
                targets[index], before = Step(state, before), state
        return targets

    @staticmethod
    def label_names(target: Step) -> Iterable[str]:
        return target.state

    def answered_targets(self, record: Record, training: bool) -> Mapping[int, Step]:
        targets = super().answered_targets(record, training)
        if training or not targets or not self.model.carries_state:
            return targets
        turns = self.model.answered_turns([message["role"] for message in record["messages"]])
        return {turn: targets.get(turn, _UNLABELLED) for turn in turns if turn <= max(targets)}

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
        self.model.add_values(self.processing_class, values, new_slots=True)
        # A value is hidden about as often as its slot meets a new one, which teaches copying where it will be needed.
        self._hiding: dict[str, float] = defaultdict(float)
        for counted in counts.values():
            for key in map(value_key, counted):
                self._hiding[key] = max(self._hiding[key], len(counted) / (len(counted) + counted.total()))
        return dialogues

    def _numbers(self, state: State, before: State) -> list[int]:
        """Each slot's value as a number. Of several that are accepted, the one that the slot had already."""
        ontology, numbers = self.model.ontology, []
        for number, slot in enumerate(ontology.slots):
            values = state.get(slot)
            index = ontology.index(number, [*sorted(set(before.get(slot, ())) & set(values)), *values]) if values else 0
            numbers.append(IGNORE if index is None else index)
        return numbers

    def encode_targets(self, items: Sequence[Item[Step]], inputs: Batch, training: bool) -> Batch:
        steps, unlabelled = [step for item in items for step in item.targets], [IGNORE] * len(self.model.ontology.slots)
        batch = {
            "labels": torch.tensor(
                [self._numbers(now, before) if known else unlabelled for now, before, known in steps]
            )
        }
        if self.model.carries_state:
            previous = [self._numbers(before, now) if known else unlabelled for now, before, known in steps]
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

    def _states(self, evaluated: Evaluated[Item[Step]]) -> list[tuple[State, dict[str, str]]]:
        return [
            (step.state, answer["state"]) for step, answer in self.targets_and_answers(evaluated) if step.is_labelled
        ]

    def predictions(self, examples: TaskExamples[Step], evaluated: Evaluated[Item[Step]]) -> Predicted:
        """[turns, slots] numbers of values. One that the ontology lacks is -1 if it is predicted, and -100 if true."""
        turns = [(true, {slot: [each] for slot, each in said.items()}) for true, said in self._states(evaluated)]
        predicted = torch.tensor([self._numbers(said, {}) for _, said in turns])
        return predicted.clamp(min=-1), torch.tensor([self._numbers(true, said) for true, said in turns])

    def score(self, evaluated: Evaluated[Item[Step]]) -> dict[str, float]:
        turns = self._states(evaluated)
        ontology = self.model.ontology
        numbers = {slot: number for number, slot in enumerate(ontology.slots)}
        unknown = (
            f"{slot}={values[0]}"
            for state, _ in turns
            for slot, values in state.items()
            if slot not in numbers or ontology.index(numbers[slot], values) is None
        )
        consequence = "count as errors" + (" unless they are copied from the text" if self.model.carries_state else "")
        return state_metrics(turns, ontology.slots, value_key) | {
            "unknown_labels": self.report_unknown(unknown, consequence)
        }
