"""Evaluation of dialogue acts."""

from collections.abc import Iterable, Sequence

import numpy as np

from ...dialogue import Record
from ...inference.backend import sigmoid
from ...inference.predictor import Predictor
from ..labels import count_labels, f1_metrics
from ..reports.outcomes import Outcome, Review
from .base import Answered, Evaluator, confidence_of, label_set

Acts = list[str]


class ActsEvaluator(Evaluator[Acts]):
    name = "acts"
    needs = '"acts" on a turn (to predict the next acts: on an assistant turn after the first message)'
    example = (
        '{"messages": [{"role": "user", "content": "A taxi, please."}, '
        '{"role": "assistant", "content": "Where to?", "acts": ["request"]}]}'
    )

    def find_targets(self, record: Record) -> dict[int, Acts]:
        labelled = [(index, message) for index, message in enumerate(record["messages"]) if "acts" in message]
        if self.config.next_acts:
            return {index - 1: each["acts"] for index, each in labelled if index and each["role"] == "assistant"}
        # A model that has no labels yet tags the roles that its training data has acts for.
        roles = self.config.tagged_roles or (["assistant"] if self.config.labels else ["assistant", "user"])
        return {index: each["acts"] for index, each in labelled if each["role"] in roles}

    def label_names(self, target: Acts) -> Iterable[str]:
        return target

    def check_labels(self, records: Sequence[Record], name: str = "dialogues") -> None:
        super().check_labels(records, name)
        if not self.config.next_acts and (self.config.tagged_roles or self.config.labels):
            roles = {each["role"] for record in records for each in record["messages"] if each.get("acts")}
            for role in roles.difference(self.config.tagged_roles or ["assistant"]):
                self.warn_once(
                    f"The acts of {role} turns are left out. Training on both roles needs last_turn pooling."
                )

    def metrics(self, rows: Sequence[Answered[Acts]], predictor: Predictor) -> dict[str, float]:
        unknown = self.count_unknown(act for row in rows for act in set(row.target).difference(self.config.labels))
        scores = f1_metrics(count_labels(((set(row.target), set(row.answer["acts"])) for row in rows), str))
        return {"micro_f1": scores["f1"], "macro_f1": scores["macro_f1"], "unknown_labels": unknown}

    def review(self, rows: Sequence[Answered[Acts]], predictor: Predictor) -> Review:
        """The confidence of an error is that of its surest wrong act, given or withheld."""
        outcomes = []
        for dialogue, turn, _, true, answer in rows:
            said, pairs = answer["acts"], zip(self.config.labels, sigmoid(np.asarray(answer["raw"])), strict=True)
            sure = {act: float(each if act in said else 1 - each) for act, each in pairs}
            confidence = confidence_of(sure, set(true) ^ set(said))
            outcomes.append(Outcome(dialogue, turn, label_set(*true), label_set(*said), confidence))
        return Review("act", outcomes)
