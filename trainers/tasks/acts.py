"""Training for dialogue acts."""

import logging
from collections.abc import Sequence

import numpy as np
import torch

from ...dialogue import Record
from ...errors import DataError
from ...evaluation.labels import choose_act_cutoffs
from ...evaluation.tasks.acts import Acts
from ..data.examples import Batch
from .base import Item, TrainingTask

logger = logging.getLogger(__name__)


class ActsTraining(TrainingTask[Acts]):
    name = "acts"

    def stream_labels(self, record: Record) -> set[str]:
        """Return the acts with their roles, as the data also decides whose turns are tagged."""
        return {f"{each['role']}:{act}" for each in record["messages"] for act in each.get("acts", ())}

    def fit_config(self, records: Sequence[Record]) -> None:
        if not (config := self.config).next_acts:
            roles = {each["role"] for record in records for each in record["messages"] if each.get("acts")}
            config.tagged_roles = sorted(roles.union(config.tagged_roles or [])) or None
            if config.tagged_roles == ["assistant", "user"] and config.pooling == "cls" and not config.turn_causal:
                config.tagged_roles = ["assistant"]  # one [CLS] state cannot tag both turns of an exchange

    def learn_labels(self, records: Sequence[Record]) -> None:
        acts = {act for record in records for target in self.evaluator.find_targets(record).values() for act in target}
        if not acts and not self.config.labels:
            raise DataError(
                f"Every list of acts in the training data is empty. A valid record: {self.evaluator.example}"
            )
        self.task.add_labels(self.model, acts)

    def encode_targets(self, items: Sequence[Item[Acts]], inputs: Batch) -> Batch:
        rows = [[act in target for act in self.processor.labels] for item in items for target in item.targets]
        return {"labels": torch.tensor(rows, dtype=torch.float)}

    def choose_thresholds(self) -> None:
        if self.args.tune_act_thresholds and (dev := self.dev_records()):
            self.choose_act_thresholds(dev)

    def choose_act_thresholds(self, records: Sequence[Record]) -> dict[str, float]:
        rows, labels = self.evaluator.answer(self.predictor, records), self.processor.labels
        logits, is_true = [row.answer["raw"] for row in rows], [np.isin(labels, row.target) for row in rows]
        cutoffs = torch.from_numpy(choose_act_cutoffs(np.array(logits), np.array(is_true)))
        self.head.bias.data -= cutoffs.to(self.head.bias)
        logger.info("Moved the thresholds of %d of %d acts, on dev data.", cutoffs.count_nonzero(), len(cutoffs))
        return dict(zip(labels, cutoffs.sigmoid().tolist(), strict=True))
