"""Evaluation of intents."""

from collections.abc import Iterable, Sequence

import numpy as np

from ...dialogue import Record
from ...inference.backend import log_softmax
from ...inference.predictor import Predictor
from ..labels import intent_metrics
from ..reports.outcomes import Cutoff, Outcome, Review
from .base import Answered, Evaluator, label_set


class IntentEvaluator(Evaluator[str]):
    name = "intent"
    needs = 'an "intent" on a user turn'
    example = '{"messages": [{"role": "user", "content": "A taxi, please.", "intent": "book_taxi"}]}'

    def find_targets(self, record: Record) -> dict[int, str]:
        messages = enumerate(record["messages"])
        return {index: each["intent"] for index, each in messages if each["role"] == "user" and each.get("intent")}

    def label_names(self, target: str) -> Iterable[str]:
        return [target]

    def metrics(self, rows: Sequence[Answered[str]], predictor: Predictor) -> dict[str, float]:
        gold, known = [row.target for row in rows], set(self.config.labels)
        consequence = "count as errors (if one means out of scope, train with --oos_label NAME)"
        unknown = self.count_unknown((label for label in gold if label not in known), consequence)
        said = [str(row.answer["intent"]) for row in rows]
        return intent_metrics(gold, said, self.config.oos_label) | {"unknown_labels": unknown}

    def review(self, rows: Sequence[Answered[str]], predictor: Predictor) -> Review:
        config, names, outcomes = self.config, np.array(self.config.labels), []
        for dialogue, turn, _, true, answer in rows:
            said = str(answer["intent"])
            disputes = true in names and config.oos_label not in (true, said)  # those errors are the threshold's
            outcomes.append(Outcome(dialogue, turn, label_set(true), label_set(said), answer["score"], disputes))
        logits, truths = np.array([row.answer["raw"] for row in rows]), np.array([row.target for row in rows])
        is_oos, is_outside = names == config.oos_label, truths == config.oos_label
        has_cosines = config.head == "prototypes"
        scores = logits * config.temperature if has_cosines else np.exp(log_softmax(logits))
        # A prototype head has its threshold in the out-of-scope column.
        current = round(float(scores[0, is_oos][0]), 6) if has_cosines and is_oos.any() else None
        scores[:, is_oos] = -np.inf
        is_right = (names[scores.argmax(1)] == truths) & ~is_outside
        return Review("intent", outcomes, Cutoff(scores.max(1), is_right, is_outside, current))
