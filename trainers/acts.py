"""Training for dialogue acts."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch

from ..corpora.records import DataError, Record
from ..evaluation.labels import act_metrics
from .dialogue_trainer import Evaluated
from .sampling import Batch, checked_records
from .task import TaskTrainer
from .task_examples import Item, Targets


class TodBertActTrainer(TaskTrainer):
    """Trains `TodBertForDialogueActs` to tag turns, or with `next_acts` to predict them. Reports micro and macro F1."""

    model_type = "todbert_acts"
    needs = '"acts" on a turn (to predict the next acts: on an assistant turn after the first message)'
    example = (
        '{"messages": [{"role": "user", "content": "A taxi, please."}, '
        '{"role": "assistant", "content": "Where to?", "acts": ["request"]}]}'
    )

    @staticmethod
    def targets_of(record: Record, config: Any) -> Targets:
        labelled = [(index, message) for index, message in enumerate(record["messages"]) if "acts" in message]
        if config.next_acts:
            return {index - 1: each["acts"] for index, each in labelled if index and each["role"] == "assistant"}
        return {index: message["acts"] for index, message in labelled}

    @staticmethod
    def label_names(target: list[str]) -> Iterable[str]:
        return target

    def learn_labels(self, dialogues: Any) -> Any:
        config, acts, roles = self.model.config, set(), set()
        for record in checked_records(dialogues):
            for index, target in self.targets_of(record, config).items():
                acts.update(target)
                roles.add(record["messages"][index]["role"])
        if not acts and not config.labels:
            raise DataError(f"Every list of acts in the training data is empty. A valid record: {self.example}")
        self.model.add_labels(acts)
        config.tagged_roles = None if config.next_acts else sorted(roles | set(config.tagged_roles or []))
        return dialogues

    def encode_targets(self, items: Sequence[Item], inputs: Batch, training: bool) -> Batch:
        rows = [[act in target for act in self.model.labels] for item in items for target in item.targets]
        return {"labels": torch.tensor(rows, dtype=torch.float)}

    def score(self, evaluated: Evaluated) -> dict[str, float]:
        gold, answers = zip(*self.targets_and_answers(evaluated), strict=True)
        unknown = self.report_unknown(act for acts in gold for act in set(acts) - set(self.model.labels))
        return act_metrics(gold, [answer["acts"] for answer in answers]) | {"unknown_labels": unknown}
