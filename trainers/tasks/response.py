"""Training for response selection."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, filterfalse
from typing import ClassVar

import torch
from transformers import PreTrainedConfig

from ...corpora.records import reply_positions
from ...dialogue import EXAMPLE, Json, Record
from ...errors import UsageError
from ...evaluation.ranking import k_of_100
from ..data.dividing import scan
from ..data.examples import Batch, checked_records, is_stream
from ..data.loaders import Evaluated
from ..data.task_examples import Item, TaskExamples
from ..evaluating import Predicted
from ..lora import plain_model
from ..ranking import VECTORS, count_pairs
from .task import TaskTrainer, in_order, turn_order

logger = logging.getLogger(__name__)


class TodBertResponseTrainer(TaskTrainer[str]):
    """Trains `TodBertForResponseSelection` with the batch's other responses as negatives. Reports k-of-100.

    When training ends, `candidates`, or else the training replies, are encoded into the model's `index`.
    """

    model_type = "todbert_response"
    needs = "an assistant turn that answers a user turn"
    example = EXAMPLE
    ranking_loss = "loss"
    vector_options: ClassVar = {"return_loss": False}

    def __init__(self, *args: object, candidates: Sequence[str] | None = None, **options: object) -> None:
        self.candidates = candidates
        super().__init__(*args, **options)  # type: ignore[arg-type]
        if candidates is not None:  # a mistake must show before training
            self.model.build_index(self.processing_class, candidates[:1])

    @staticmethod
    def targets_of(record: Record, config: PreTrainedConfig) -> dict[int, str]:
        return {turn - 1: record["messages"][turn]["content"] for turn in reply_positions(record["messages"])}

    def fit_model(self, examples: TaskExamples[str]) -> None:
        super().fit_model(examples)
        sizes = sorted(len(answered) for _, answered in examples.places)
        if sum(sizes[-self.args.per_device_train_batch_size :]) < 2 and not (self.ranking and self.ranking.gathers):
            raise UsageError(
                "Each response is ranked against the others in its batch, so a batch with one teaches nothing. Raise "
                "per_device_train_batch_size, or add data."
            )

    def encode_targets(self, items: Sequence[Item[str]], inputs: Batch, training: bool) -> Batch:
        return self.model.response_inputs(self.processing_class, [text for item in items for text in item.targets])

    def count_terms(self, batch: Batch) -> dict[str, int]:
        return {"loss": count_pairs(batch)}

    def predictions(self, examples: TaskExamples[str], evaluated: Evaluated[Item[str]]) -> Predicted:
        """The vectors of contexts and of their responses, and the row of each context's response."""
        contexts, responses = (in_order(evaluated, name).float() for name in VECTORS)
        return (contexts, responses), torch.arange(len(contexts))

    def score(self, evaluated: Evaluated[Item[str]]) -> dict[str, float]:
        contexts, responses = (in_order(evaluated, name).float().numpy() for name in VECTORS)
        texts = [text for batch, _ in evaluated for item in batch.examples for text in item.targets]
        texts = [texts[row] for row in turn_order(evaluated)]
        one_of_each = {text: row for row, text in enumerate(texts)}  # equal replies must tie exactly
        return k_of_100(contexts, responses[[one_of_each[text] for text in texts]])

    @contextmanager
    def during_training(self, resuming: bool) -> Iterator[Mapping[str, Json]]:
        model, step = plain_model(self.model), self.state.global_step
        index, model.index = model.index, None  # it would not fit the weights of the checkpoints to come
        try:
            with super().during_training(resuming) as settings:
                yield settings
        except ValueError:
            model.index = index if self.state.global_step == step else None
            raise
        texts = self._training_replies() if self.candidates is None else self.candidates
        logger.info("Encoding %d candidate replies.", len(texts))
        model.index = model.build_index(self.processing_class, texts)

    def _training_replies(self) -> list[str]:
        records: Iterator[Record] = chain(checked_records(self.known_dialogues), self.splits.learnt_last)
        if is_stream(self.train_dataset):
            records = filterfalse(self.held_out.holds, scan(self))
        counts = Counter(text for record in records for text in self.targets_of(record, self.model.config).values())
        return [text for text, _ in counts.most_common(self.args.max_candidates)]
