"""The training path that TOD-BERT's tasks share."""

import logging
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, groupby
from statistics import fmean
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from transformers import PreTrainedConfig

from ...corpora.division import Splits, divide
from ...corpora.findings import short_list
from ...corpora.splits import Records
from ...corpora.summary import lookalikes
from ...dialogue import Json, Message, Record
from ...errors import DataError, UsageError
from ...modeling_tod.answers import Answer
from ..arguments import TodBertTaskArguments
from ..data.examples import (
    Batch,
    CheckedRecords,
    Dialogues,
    checked_records,
    in_memory,
    warn_of_unknown_text,
)
from ..data.loaders import EVALUATION_SEED, Evaluated
from ..data.task_examples import Item, Target, TaskExamples
from ..dialogue_trainer import DialogueTrainer
from ..evaluating import Predicted
from ..freezing import frozen
from ..lora import is_peft_wrapped, plain_model

logger = logging.getLogger(__name__)

_MOST_EPOCHS = 50  # that `min_steps` can ask for
_SHARE_WITH_HISTORY = 0.2  # of the labelled turns, for a new head to learn what in a history to ignore


def turn_order(evaluated: Evaluated[Item[Target]]) -> list[int]:
    """The rows of all batches' answered turns, in the order of the data."""
    places = [
        (item.dialogue, turn) for batch, _ in evaluated for item in batch.examples for turn in item.window.answered
    ]
    return sorted(range(len(places)), key=places.__getitem__)


def in_order(evaluated: Evaluated[Item[Target]], name: str) -> Tensor:
    """An input or an output that has a row for each answered turn, in the order of the data."""
    return torch.cat([{**batch, **outputs}[name] for batch, outputs in evaluated])[turn_order(evaluated)]


class TaskTrainer(DialogueTrainer[TaskExamples[Target]]):
    """Fine-tunes one task's model on raw dialogues, whose labels it adds to the model.

    A task supplies `targets_of`, `label_names`, `learn_labels`, `encode_targets` and `score`.
    """

    arguments_class = TodBertTaskArguments
    model_type: ClassVar[str]
    # What the data must have, and a record that has it.
    needs: ClassVar[str]
    example: ClassVar[str]

    def set_up(self) -> None:
        config = self.model.config
        if config.model_type != self.model_type or not hasattr(self.processing_class, "dialogue_ids"):
            raise UsageError(
                f"{type(self).__name__} needs a model of type {self.model_type}, and a TodBertTokenizer as "
                f"processing_class. It got a {type(self.model).__name__}."
            )
        self._reported: set[str] = set()

    def divide(self, records: Records, dev: Records | None) -> Splits:
        labels_of = partial(self.labels_of, config=self.model.config)
        return divide([records], dev, dev_share=self.args.dev_share, dev_size=self.dev_size, labels_of=labels_of)

    @staticmethod
    def targets_of(record: Record, config: PreTrainedConfig) -> Mapping[int, Target]:
        """The label of each message that gets an answer."""
        raise NotImplementedError

    @staticmethod
    def label_names(target: Target) -> Iterable[str]:
        """The classes that a label belongs to, for drawing dialogues by class."""
        return ()

    @classmethod
    def labels_of(cls, record: Record, config: PreTrainedConfig) -> set[str]:
        """The classes of a dialogue. The empty name stands for having a label at all."""
        return {name for target in cls.targets_of(record, config).values() for name in ("", *cls.label_names(target))}

    @classmethod
    def check_labels(cls, dialogues: Dialogues, config: PreTrainedConfig, name: str = "dialogues") -> None:
        if not any(cls.targets_of(record, config) for record in checked_records(dialogues)):
            raise DataError(f"None of the {len(dialogues)} {name} has {cls.needs}. A valid record: {cls.example}")

    def stream_labels(self, record: Record) -> set[str]:
        return self.labels_of(record, self.model.config)

    def unknown_labels(self, record: Record) -> set[str]:
        """Return the dialogue's labels that the model lacks."""
        return self.labels_of(record, self.model.config).difference(["", *self.known_labels])

    def learn_labels(self, dialogues: CheckedRecords) -> CheckedRecords:
        """Add the training data's labels to the model, and return the dialogues to train on."""
        return dialogues

    def varied(
        self, messages: list[Message], targets: Mapping[int, Target], generator: np.random.Generator
    ) -> tuple[list[Message], Mapping[int, Target]]:
        """A training example under `swap_probability`."""
        return messages, targets

    def encode_targets(self, items: Sequence[Item[Target]], inputs: Batch, training: bool) -> Batch:
        """The model's arguments that give the loss."""
        raise NotImplementedError

    def score(self, evaluated: Evaluated[Item[Target]]) -> dict[str, float]:
        """The task's metrics."""
        raise NotImplementedError

    def answered_targets(self, record: Record, training: bool) -> Mapping[int, Target]:
        """The turns that examples answer."""
        if self.args.without_closing_turn and [each["role"] for each in record["messages"][-1:]] == ["assistant"]:
            record = {**record, "messages": record["messages"][:-1]}
        return self.targets_of(record, self.model.config)

    def build_examples(self, dialogues: Dialogues, training: bool) -> TaskExamples[Target]:
        model, head, records = self.model, self.model.head, in_memory(dialogues)
        self.check_labels(records, model.config)
        if training and hasattr(model.config, "reads_history"):
            self._choose_history(records)
        if training and self.splits.learnt_last:  # the model cannot grow once the optimizer holds its weights
            self.learn_labels(in_memory([*records, *self.splits.learnt_last]))
        records, seed = (self.learn_labels(records), self.data_seed) if training else (records, EVALUATION_SEED)
        examples = TaskExamples(records, seed, self, training)
        if model.head is not head and is_peft_wrapped(model):
            raise UsageError("The data adds labels to a model that PEFT has wrapped. Pass it plain, with lora_rank.")
        if model.head is not head:
            self.forget_optimizer()
        if alike := lookalikes(self.known_labels):
            named = short_list(" / ".join(group) for group in alike)
            self._say_once(f"These labels look alike, and are separate: {named}. If they are one, spell them alike.")
        if not len(examples):
            raise DataError("Only closing turns have a label, and without_closing_turn leaves those out.")
        if examples.unlabelled:
            self._say_once(f"Left out {examples.unlabelled} of {len(dialogues)} dialogues, which lack {self.needs}.")
        return examples

    def _choose_history(self, records: CheckedRecords) -> None:
        """A turn has a history if it follows another, or a question that its record names."""
        config = self.model.config
        share = fmean(
            turn > 0 or bool(record["messages"][0].get("requested_slots"))
            for record in records
            for turn in self.targets_of(record, config)
        )
        if config.reads_history is None and not config.labels:
            config.reads_history = share >= _SHARE_WITH_HISTORY
        if share and config.reads_history is False:
            self._say_once(
                f"Each turn is read alone, though {share:.0%} of those with {self.needs.partition(' on ')[0]} have a "
                "history. reads_history=True would read it."
            )

    def forget_optimizer(self) -> None:
        """It holds the weights from before the model gained labels."""
        if self.optimizer is not None:
            if not self.state.global_step:
                raise UsageError("The data adds labels to the model. Add them before building your own optimizer.")
            self.optimizer = self.lr_scheduler = None

    def fit_model(self, examples: TaskExamples[Target]) -> None:
        warn_of_unknown_text(examples, self.processing_class)

    def examples_of_buffer(self, dialogues: list[Record]) -> TaskExamples[Target]:
        if new := {name for record in dialogues for name in self.unknown_labels(record)}:
            raise DataError(
                f"The stream first has {short_list(map(repr, sorted(new)))} after the part that was read for labels, "
                "and a model cannot grow during a run. Put a dialogue with each label at the start of the stream, or "
                "give a Dataset."
            )
        assert self.train_examples is not None, "`train` has checked this"
        added = self.train_examples.dialogues[: -len(self.known_dialogues)]  # what `learn_labels` put in front
        return super().examples_of_buffer([*checked_records(added), *dialogues])

    def _say_once(self, message: str) -> None:
        if message not in self._reported:
            self._reported.add(message)
            logger.warning("%s", message)

    def report_unknown(self, labels: Iterable[str], consequence: str = "count as errors") -> int:
        """Name the labels of evaluation data that the model lacks, and return how often they occur."""
        counts = Counter(labels)
        if counts:
            named = short_list(f"{label!r} ({count})" for label, count in counts.most_common())
            self._say_once(f"Labels that the model does not know {consequence}: {named}.")
        return counts.total()

    def count_terms(self, batch: Batch) -> dict[str, int]:
        return {"loss": int(batch["turn_mask"].sum())}

    def evaluation_options(self) -> dict[str, bool | float | None]:
        return {}

    def job_metrics(
        self, examples: TaskExamples[Target], losses: dict[str, float], evaluated: Evaluated[Item[Target]]
    ) -> dict[str, float]:
        return self.score(evaluated)

    def predictions(self, examples: TaskExamples[Target], evaluated: Evaluated[Item[Target]]) -> Predicted:
        return in_order(evaluated, "logits"), in_order(evaluated, "labels")

    def targets_and_answers(self, evaluated: Evaluated[Item[Target]], **options: object) -> list[tuple[Target, Answer]]:
        """Each evaluated turn's label with the model's answer, in the order of the data."""
        turns = [(item.dialogue, each) for batch, _ in evaluated for item in batch.examples for each in item.targets]
        read = (
            self.model.read(outputs, [item.window for item in batch.examples], **options)
            for batch, outputs in evaluated
        )
        readings = list(chain.from_iterable(read))
        results = []
        for _, rows in groupby(turn_order(evaluated), key=lambda row: turns[row][0]):
            conclude = partial(self.model.conclude, memory={})
            results += [(turns[row][1], conclude(readings[row])) for row in rows]
        return results

    def _epochs(self) -> float:
        args = self.args
        if args.max_steps > 0 or args.max_minutes is not None or self.train_examples is None:
            return args.num_train_epochs
        batch = args.train_batch_size * args.gradient_accumulation_steps * args.world_size
        needed = math.ceil(args.min_steps / math.ceil(len(self.train_examples) / batch))
        if (needed := min(needed, _MOST_EPOCHS)) > args.num_train_epochs:
            self._say_once(f"The data is small, so min_steps={args.min_steps} raises the epochs to {needed}.")
        return max(args.num_train_epochs, needed)

    @contextmanager
    def during_training(self, resuming: bool) -> Iterator[Mapping[str, Json]]:
        epochs, self.args.num_train_epochs = self.args.num_train_epochs, self._epochs()
        try:
            with frozen(plain_model(self.model).base_model, self.args.frozen_layers, self.args.freeze_embeddings):
                yield {}
        finally:
            self.args.num_train_epochs = epochs

    def head_rates(self) -> dict[nn.Module, float | None]:
        return {self.model.head: self.args.head_learning_rate}
