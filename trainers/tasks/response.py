"""Training for response selection."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import numpy as np
import torch

from ...corpora.records import EXAMPLE, Record, reply_positions
from ...errors import UsageError
from ...evaluation.ranking import k_of_100
from ..data.sampling import Batch, checked_records
from ..data.task_examples import Item, Targets, TaskExamples
from ..dialogue_trainer import Evaluated
from ..hub.publishing import is_peft_wrapped
from ..ranking import RankingTrainer
from .task import TaskTrainer

logger = logging.getLogger(__name__)


class TodBertResponseTrainer(TaskTrainer, RankingTrainer):
    """Trains `TodBertForResponseSelection` with the batch's other responses as negatives. Reports k-of-100.

    When training ends, `candidates`, or else the training replies, are encoded into the model's `index`.
    """

    model_type = "todbert_response"
    needs = "an assistant turn that answers a user turn"
    example = EXAMPLE
    ranking_loss = "loss"
    vector_options: ClassVar = {"return_loss": False}

    def __init__(self, *args: Any, candidates: Sequence[str] | None = None, **options: Any) -> None:
        super().__init__(*args, **options)
        if candidates is not None:  # a mistake must show before training
            self.model.build_index(self.processing_class, candidates[:1])
        self.candidates = candidates

    @staticmethod
    def targets_of(record: Record, config: Any) -> Targets:
        return {turn - 1: record["messages"][turn]["content"] for turn in reply_positions(record["messages"])}

    @staticmethod
    def label_names(target: str) -> Iterable[str]:
        return ()

    def build_examples(self, dialogues: Any, training: bool) -> TaskExamples:
        examples = super().build_examples(dialogues, training)
        sizes = sorted(len(answered) for _, answered in examples.places)
        if training and sum(sizes[-self.args.per_device_train_batch_size :]) < 2 and not self._gathers:
            raise UsageError(
                "Each response is ranked against the others in its batch, so a batch with one teaches nothing. Raise "
                "per_device_train_batch_size, or add data."
            )
        return examples

    def encode_targets(self, items: Sequence[Item], inputs: Batch, training: bool) -> Batch:
        return self.model.response_inputs(self.processing_class, [text for item in items for text in item.targets])

    def count_terms(self, batch: Batch) -> dict[str, int]:
        return {"loss": self.count_pairs(batch)}

    def score(self, evaluated: Evaluated) -> dict[str, float]:
        items: list[Item] = [item for batch, _ in evaluated for item in batch.items_]  # type: ignore[attr-defined]
        texts = [text for item in items for text in item.targets]
        places = [(item.dialogue, turn) for item in items for turn in item.window.answered]
        contexts, responses = (
            torch.cat([outputs[name] for _, outputs in evaluated]).float().cpu().numpy()
            for name in ("context_vectors", "response_vectors")
        )
        order = np.array(sorted(range(len(places)), key=places.__getitem__))
        one_of_each = {text: index for index, text in enumerate(texts)}  # equal replies must tie exactly
        return k_of_100(contexts[order], responses[[one_of_each[texts[index]] for index in order]])

    def train(self, *args: Any, **options: Any) -> Any:
        model = self.model.get_base_model() if is_peft_wrapped(self.model) else self.model
        index, model.index = model.index, None  # it would not fit the weights of the checkpoints to come
        step = self.state.global_step
        try:
            result = super().train(*args, **options)
        except ValueError:
            model.index = index if self.state.global_step == step else None
            raise
        texts = self._training_replies() if self.candidates is None else self.candidates
        logger.info("Encoding %d candidate replies.", len(texts))
        model.index = model.build_index(self.processing_class, texts)
        return result

    def _training_replies(self) -> list[str]:
        records = checked_records(self.known_dialogues)
        counts = Counter(text for record in records for text in self.targets_of(record, None).values())
        return [text for text, _ in counts.most_common(self.args.max_candidates)]
