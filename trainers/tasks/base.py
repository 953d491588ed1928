"""The base of the plain objects that train a task."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import ClassVar, Generic

import numpy as np
import torch
from torch import Tensor

from ...dialogue import Message, Record
from ...evaluation.tasks.base import Answered, Evaluator, Target, answer_records
from ...inference.predictor import Predictor
from ...jobs import JOBS
from ...modeling_tod.backend import to_arrays, to_tensors
from ...modeling_tod.heads.labels import LabelHead
from ...tokenization.windows import Window
from ..data.examples import Batch, CheckedRecords, Predicted, in_memory
from ..job_trainer import JobTrainer
from ..lora import plain_model

_SHARE_WITH_HISTORY = 0.2  # of the labelled turns, for a new head to learn what in a history to ignore


@dataclass
class Item(Generic[Target]):
    """One window of a dialogue, with the label of each turn that it answers."""

    dialogue: int
    window: Window
    targets: list[Target]
    generator: np.random.Generator
    training: bool


# For each batch of an evaluation: a task's items, and its inputs and outputs by name.
TaskBatches = list[tuple[Sequence[Item[Target]], Mapping[str, Tensor]]]


def turn_order(batches: TaskBatches[Target]) -> list[int]:
    """Return the rows of all batches' answered turns, in the order of the data."""
    places = [(item.dialogue, turn) for items, _ in batches for item in items for turn in item.window.answered]
    return sorted(range(len(places)), key=places.__getitem__)


def in_order(batches: TaskBatches[Target], name: str) -> Tensor:
    """Return an input or an output that has a row for each answered turn, in the order of the data."""
    return torch.cat([tensors[name] for _, tensors in batches])[turn_order(batches)]


class TrainingTask(Generic[Target]):
    """Trains one of a model's heads. A task supplies `encode_targets`, and for a list of labels `learn_labels`."""

    name: ClassVar[str]

    def __init__(self, trainer: JobTrainer) -> None:
        self.trainer, self.args, self.model = trainer, trainer.args, plain_model(trainer.model)
        self.task, self.tokenizer = self.model.task(self.name), trainer.processing_class
        self.config, self.processor = self.task.config, self.task.processor
        self.evaluator: Evaluator[Target] = JOBS[self.name].evaluator()(self.config, self.args.without_closing_turn)

    @property
    def head(self) -> LabelHead:
        """The head of a task with a list of labels. LoRA replaces the module, so it is looked up each time."""
        return self.model.heads[self.name]

    @property
    def predictor(self) -> Predictor:
        return self.model.predictor(self.tokenizer)

    def dev_records(self) -> CheckedRecords:
        """Return the dev dialogues that have this task's labels."""
        return CheckedRecords(filter(self.evaluator.find_targets, in_memory(self.trainer.dev_dialogues() or [])))

    # From the data to the model

    def fit_config(self, records: Sequence[Record]) -> None:
        """Set the config fields that the data decides. A turn has a history if it follows another, or a question."""
        if not hasattr(config := self.config, "reads_history"):
            return
        has_history = [
            turn > 0 or bool(record["messages"][0].get("requested_slots"))
            for record in records
            for turn in self.evaluator.find_targets(record)
        ]
        share = sum(has_history) / max(len(has_history), 1)
        if has_history and config.reads_history is None and not config.labels:
            config.reads_history = share >= _SHARE_WITH_HISTORY
        if share and config.reads_history is False:
            self.evaluator.warn_once(
                f"Each turn is read alone, though {share:.0%} of those with "
                f"{self.evaluator.needs.partition(' on ')[0]} have a history. reads_history=True would read it."
            )

    def learn_labels(self, records: Sequence[Record]) -> None:
        """Add these dialogues' labels to the model. They include the dev dialogues that the run will end on."""

    def prepare_data(self, records: CheckedRecords) -> CheckedRecords:
        """Take the statistics that training needs, and return the dialogues to train on. New ones go in front."""
        return records

    def init_head(self, records: Sequence[Record]) -> None:
        """Start the head's new weights from the training dialogues."""

    def stream_labels(self, record: Record) -> set[str]:
        """Return what a dialogue adds to the model, which a stream is searched for."""
        return self.evaluator.labels_of(record)

    def unknown_labels(self, record: Record) -> set[str]:
        return self.evaluator.labels_of(record).difference(["", *self.trainer.known_labels])

    # Batches

    def windows(self, predictor: Predictor, messages: Sequence[Message], answered: Sequence[int]) -> list[Window]:
        return self.processor.windows(predictor.encode_turns(messages), answered, predictor.encoder, {})

    def augment(
        self, messages: list[Message], targets: Mapping[int, Target], generator: np.random.Generator
    ) -> tuple[list[Message], Mapping[int, Target]] | None:
        """Return a changed copy of a training example, or None."""

    def draws_typos(self, messages: Sequence[Message], generator: np.random.Generator) -> bool:
        """Decide whether an example gets typos. A dialogue that several heads share gets none, to be encoded once."""
        is_shared = len(messages) > 1 and len(self.model.tasks) > 1
        return bool(self.args.typo_probability) and not is_shared and generator.random() < self.args.typo_probability

    def collate(self, items: Sequence[Item[Target]]) -> Batch:
        rows = [row for item in items for row in self.processor.rows(item.window)]
        inputs = to_tensors(self.processor.encode(rows, {}))
        return inputs | self.encode_targets(items, inputs)

    def encode_targets(self, items: Sequence[Item[Target]], inputs: Batch) -> Batch:
        """Return the model's arguments that give the loss."""
        raise NotImplementedError

    def count_terms(self, batch: Batch) -> int:
        """Return the number of terms that the loss is a mean over."""
        return int(batch["turn_mask"].sum())

    # The run

    @property
    def holds_encoder(self) -> bool:
        """Whether the head gives answers that the data does not teach, which a moving encoder would spoil."""
        return False

    @property
    def min_steps(self) -> int:
        return self.args.min_steps

    def during_training(self) -> AbstractContextManager[None]:
        return nullcontext()

    def choose_thresholds(self) -> None:
        """Fit to the dev data what gradients do not, once the training loop has ended."""

    # Evaluation

    def decode_answers(self, records: Sequence[Record], batches: TaskBatches[Target]) -> list[Answered[Target]]:
        """Return each labelled turn's answer, as a pipeline gives it, from the pass that gave the loss."""
        processor, predictor, options = self.processor, self.predictor, {"raw": True, "details": True}
        results: dict[int, list[tuple[Window, list[object]]]] = defaultdict(list)
        for items, tensors in batches:
            rows = [(item.dialogue, row) for item in items for row in processor.rows(item.window)]
            arrays = to_arrays({name: each for name, each in tensors.items() if isinstance(each, Tensor)})
            decoded = iter(processor.decode(arrays, [row for _, row in rows], options))
            for number, row in rows:
                results[number].append((row, [next(decoded) for _ in row.answered]))
        answers = {number: predictor.answer_turns(self.name, own, {}, options) for number, own in results.items()}
        again = [n for n, own in results.items() if self._is_partly_read(records[n], [row for row, _ in own])]
        states = answer_records(predictor, [records[number] for number in again])
        answers |= {number: dict(state.answers[self.name]) for number, state in zip(again, states, strict=True)}
        return self.evaluator.pair(records, answers)

    def _is_partly_read(self, record: Record, rows: Sequence[Window]) -> bool:
        """Tell whether answering reads more than these rows: all of a long turn, or a turn without a label."""
        read = [turn for row in rows for turn in row.answered]
        roles = [message["role"] for message in record["messages"][: max(read) + 1]]
        lacks_turns = self.processor.needs_every_turn({}) and len(self.processor.answered_turns(roles)) > len(read)
        encoder = self.tokenizer.turn_encoder
        return lacks_turns or any(row.turns[-1].whole or self.processor.chunks(row, encoder)[1:] for row in rows)

    def predictions(self, batches: TaskBatches[Target], answered: Sequence[Answered[Target]]) -> Predicted:
        """Return what `predict` gives and `compute_metrics` gets: predictions and labels, in the order of the data."""
        return in_order(batches, "logits"), in_order(batches, "labels")
