"""Training for response selection."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, filterfalse

import torch

from ...dialogue import Record
from ...errors import UsageError
from ...evaluation.tasks.base import Answered
from ...modeling_tod.backend import to_tensors
from ...tokenization.turns import pad_rows
from ..data.dividing import scan
from ..data.examples import Batch, Predicted, checked_records, is_stream
from ..ranking import VECTORS, count_pairs
from .base import Item, TaskBatches, TrainingTask, in_order

logger = logging.getLogger(__name__)


class ResponseTraining(TrainingTask[str]):
    name = "response"

    def init_head(self, records: Sequence[Record]) -> None:
        args, counts = self.args, [len(self.evaluator.targets_of(record)) for record in records]
        most = max(counts) if self.config.turn_causal else 1  # that one example has
        if min(sum(counts), most * args.per_device_train_batch_size) < 2 and not self.trainer.gathers_negatives:
            raise UsageError(
                "Each response is ranked against the others in its batch, so a batch with one teaches nothing. Raise "
                "per_device_train_batch_size, or add data."
            )

    def encode_targets(self, items: Sequence[Item[str]], inputs: Batch) -> Batch:
        ids, mask = pad_rows(self.predictor.text_ids([text for item in items for text in item.targets], "assistant"))
        return to_tensors({"response_input_ids": ids, "response_attention_mask": mask})

    def count_terms(self, batch: Batch) -> int:
        return count_pairs(batch)

    def predictions(self, batches: TaskBatches[str], answered: Sequence[Answered[str]]) -> Predicted:
        """Return the vectors of contexts and of their responses, and the row of each context's response."""
        contexts, responses = (in_order(batches, name).float() for name in VECTORS)
        return (contexts, responses), torch.arange(len(contexts))

    @contextmanager
    def during_training(self) -> Iterator[None]:
        step, index = self.trainer.state.global_step, self.model.index
        self.model.index = None  # it would not fit the weights of the checkpoints to come
        try:
            yield
        except ValueError:
            self.model.index = index if self.trainer.state.global_step == step else None
            raise
        texts = self._training_replies() if self.trainer.candidates is None else self.trainer.candidates
        logger.info("Encoding %d candidate replies.", len(texts))
        self.model.index = self.model.build_index(self.tokenizer, texts)

    def _training_replies(self) -> list[str]:
        trainer = self.trainer
        records: Iterator[Record] = chain(checked_records(trainer.splits.train), trainer.splits.learnt_last)
        if is_stream(trainer.train_dataset):
            records = filterfalse(trainer.held_out.holds, scan(trainer))
        counts = Counter(text for record in records for text in self.evaluator.find_targets(record).values())
        return [text for text, _ in counts.most_common(self.args.max_candidates)]
