"""Training for dialogue acts."""

import logging
from collections.abc import Iterable, Sequence

import torch
from transformers import PreTrainedConfig

from ...dialogue import Record
from ...errors import DataError
from ...evaluation.labels import act_metrics, choose_act_cutoffs
from ..data.examples import Batch, CheckedRecords, Dialogues, in_memory
from ..data.loaders import Evaluated
from ..data.task_examples import Item, TaskExamples
from ..evaluating import outputs_on
from .task import TaskTrainer, in_order

logger = logging.getLogger(__name__)

_ROLES = ("assistant", "user")


class TodBertActTrainer(TaskTrainer[list[str]]):
    """Trains `TodBertForDialogueActs` to tag turns, or with `next_acts` to predict them. Reports micro and macro F1."""

    model_type = "todbert_acts"
    needs = '"acts" on a turn (to predict the next acts: on an assistant turn after the first message)'
    example = (
        '{"messages": [{"role": "user", "content": "A taxi, please."}, '
        '{"role": "assistant", "content": "Where to?", "acts": ["request"]}]}'
    )

    @staticmethod
    def targets_of(record: Record, config: PreTrainedConfig) -> dict[int, list[str]]:
        labelled = [(index, message) for index, message in enumerate(record["messages"]) if "acts" in message]
        if config.next_acts:
            return {index - 1: each["acts"] for index, each in labelled if index and each["role"] == "assistant"}
        return {index: each["acts"] for index, each in labelled if each["role"] in (config.tagged_roles or _ROLES)}

    @staticmethod
    def label_names(target: list[str]) -> Iterable[str]:
        return target

    def stream_labels(self, record: Record) -> set[str]:
        """The acts with their roles, as the data also decides whose turns are tagged."""
        return {f"{each['role']}:{act}" for each in record["messages"] for act in each.get("acts", ())}

    def build_examples(self, dialogues: Dialogues, training: bool) -> TaskExamples[list[str]]:
        config, dialogues = self.model.config, in_memory(dialogues)
        if not config.next_acts:
            every = [*dialogues, *self.splits.learnt_last] if training else dialogues
            roles = {each["role"] for record in every for each in record["messages"] if each.get("acts")}
            if training:
                config.tagged_roles = sorted(roles | set(config.tagged_roles or [])) or None
                if config.tagged_roles == list(_ROLES) and config.pooling == "cls" and not config.turn_causal:
                    config.tagged_roles = ["assistant"]  # one [CLS] state cannot tag both turns of an exchange
            for role in roles - set(config.tagged_roles or ["assistant"]):
                self._say_once(
                    f"The acts of {role} turns are left out. Training on both roles needs last_turn pooling."
                )
        return super().build_examples(dialogues, training)

    def learn_labels(self, dialogues: CheckedRecords) -> CheckedRecords:
        config = self.model.config
        acts = {act for record in dialogues for target in self.targets_of(record, config).values() for act in target}
        if not acts and not config.labels:
            raise DataError(f"Every list of acts in the training data is empty. A valid record: {self.example}")
        self.model.add_labels(acts)
        return dialogues

    def encode_targets(self, items: Sequence[Item[list[str]]], inputs: Batch, training: bool) -> Batch:
        rows = [[act in target for act in self.model.labels] for item in items for target in item.targets]
        return {"labels": torch.tensor(rows, dtype=torch.float)}

    def score(self, evaluated: Evaluated[Item[list[str]]]) -> dict[str, float]:
        gold, answers = zip(*self.targets_and_answers(evaluated), strict=True)
        unknown = self.report_unknown(act for acts in gold for act in set(acts) - set(self.model.labels))
        return act_metrics(gold, [answer["acts"] for answer in answers]) | {"unknown_labels": unknown}

    def choose_thresholds(self) -> None:
        if self.args.tune_act_thresholds and (dev := self.dev_dialogues()) is not None:
            self.choose_act_thresholds(dev)

    def choose_act_thresholds(self, dialogues: Dialogues) -> dict[str, float]:
        """Find the probability above which each act is best given on these dialogues, for micro F1.

        The head's biases are then moved so that all those lie at 0.5, where `act_threshold` is by default.
        """
        evaluated = outputs_on(self, list(self.get_eval_dataloader(dialogues)))
        logits, labels = (in_order(evaluated, name).float().numpy() for name in ("logits", "labels"))
        cutoffs = torch.from_numpy(choose_act_cutoffs(logits, labels > 0))
        self.model.head.bias.data -= cutoffs.to(self.model.head.bias)
        logger.info("Moved the thresholds of %d of %d acts, on dev data.", cutoffs.count_nonzero(), len(cutoffs))
        return dict(zip(self.model.labels, cutoffs.sigmoid().tolist(), strict=True))
