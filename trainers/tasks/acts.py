"""Training for dialogue acts."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch

from ...corpora.records import Record
from ...errors import DataError
from ...evaluation.labels import act_metrics
from ..data.sampling import Batch, checked_records
from ..data.task_examples import Item, Targets, TaskExamples
from ..dialogue_trainer import Evaluated
from .task import TaskTrainer

_ROLES = ("assistant", "user")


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
        return {index: each["acts"] for index, each in labelled if each["role"] in (config.tagged_roles or _ROLES)}

    @staticmethod
    def label_names(target: list[str]) -> Iterable[str]:
        return target

    def build_examples(self, dialogues: Any, training: bool) -> TaskExamples:
        config = self.model.config
        if not config.next_acts:
            messages = (message for record in checked_records(dialogues) for message in record["messages"])
            roles = {message["role"] for message in messages if message.get("acts")}
            if training:
                config.tagged_roles = sorted(roles | set(config.tagged_roles or [])) or None
                if config.tagged_roles == list(_ROLES) and config.pooling == "cls" and not config.turn_causal:
                    config.tagged_roles = ["assistant"]  # one [CLS] state cannot tag both turns of an exchange
            for role in roles - set(config.tagged_roles or ["assistant"]):
                self._say_once(
                    f"The acts of {role} turns are left out. Training on both roles needs last_turn pooling."
                )
        return super().build_examples(dialogues, training)

    def learn_labels(self, dialogues: Any) -> Any:
        config = self.model.config
        targets = (
            target for record in checked_records(dialogues) for target in self.targets_of(record, config).values()
        )
        acts = {act for target in targets for act in target}
        if not acts and not config.labels:
            raise DataError(f"Every list of acts in the training data is empty. A valid record: {self.example}")
        self.model.add_labels(acts)
        return dialogues

    def encode_targets(self, items: Sequence[Item], inputs: Batch, training: bool) -> Batch:
        rows = [[act in target for act in self.model.labels] for item in items for target in item.targets]
        return {"labels": torch.tensor(rows, dtype=torch.float)}

    def score(self, evaluated: Evaluated) -> dict[str, float]:
        gold, answers = zip(*self.targets_and_answers(evaluated), strict=True)
        unknown = self.report_unknown(act for acts in gold for act in set(acts) - set(self.model.labels))
        return act_metrics(gold, [answer["acts"] for answer in answers]) | {"unknown_labels": unknown}
