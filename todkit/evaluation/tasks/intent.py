"""Evaluation of intents."""

from collections.abc import Iterable, Sequence

import numpy as np

from ...corpora.labels import means_out_of_scope
from ...dialogue import Message, Record, intents_of
from ...inference.answers import Answer, RankedIntent
from ...inference.backend import log_softmax
from ...inference.predictor import Predictor
from ..labels import count_labels, f1_metrics, intent_metrics
from ..reports.outcomes import Cutoff, Outcome, Review
from ..state import calibration_error
from .base import Answered, Evaluator, label_set

Intents = tuple[str, ...]  # a turn's, sorted. One that is out of scope has that label alone


def _scored(answer: Answer) -> list[RankedIntent]:
    return answer.get("intents") or [RankedIntent(intent=str(answer["intent"]), score=answer["score"])]


def _said(answer: Answer) -> Intents:
    return tuple(sorted(each["intent"] for each in _scored(answer)))


class IntentEvaluator(Evaluator[Intents]):
    name = "intent"
    needs = 'an "intent" on a user turn'
    example = '{"messages": [{"role": "user", "content": "A taxi, please.", "intent": "book_taxi"}]}'

    def find_targets(self, record: Record) -> dict[int, Intents]:
        turns = ((index, each) for index, each in enumerate(record["messages"]) if each["role"] == "user")
        return {index: self._intents(each) for index, each in turns if intents_of(each) or each.get("intents") == []}

    def _intents(self, message: Message) -> Intents:
        """Read every usual name for out of scope as the model's. A linear head takes several intents as one class."""
        config, joint, names = self.config, message.get("intent"), intents_of(message)
        known, is_linear = config.labels or (), config.head != "prototypes"
        if joint and (is_linear or (joint not in names and joint in known)):
            names = [joint]
        own = {name for name in names if not means_out_of_scope(name) or name in known} - {config.oos_label}
        return ("+".join(sorted(own)),) if is_linear and own else tuple(sorted(own)) or (config.oos_label,)

    def label_names(self, target: Intents) -> Iterable[str]:
        return target

    def metrics(self, rows: Sequence[Answered[Intents]], predictor: Predictor) -> dict[str, float]:
        gold, said, known = [row.target for row in rows], [_said(row.answer) for row in rows], set(self.config.labels)
        consequence = "count as errors (if one means out of scope, train with --oos_label NAME)"
        unknown = self.count_unknown((label for own in gold for label in own if label not in known), consequence)
        oos = self.config.oos_label
        metrics = intent_metrics(list(map("\n".join, gold)), list(map("\n".join, said)), oos)
        if self.config.multi_intent or any(own[1:] for own in gold):
            pairs = [(set(true) - {oos}, set(given) - {oos}) for true, given in zip(gold, said, strict=True)]
            scores = f1_metrics(count_labels(pairs, str))
            metrics |= {"micro_f1": scores["f1"], "macro_f1": scores["macro_f1"]}
        firsts = [_scored(row.answer)[0] for row in rows]
        error = calibration_error(
            (first["score"], first["intent"] in true) for first, true in zip(firsts, gold, strict=True)
        )
        return metrics | {"calibration_error": error, "unknown_labels": unknown}

    def trials(self, metric: str, rows: Sequence[Answered[Intents]]) -> int:
        outside = [row.target == (self.config.oos_label,) for row in rows]
        counts = {"oos_recall": sum(outside), "in_scope_accuracy": outside.count(False)}
        return counts.get(metric) or super().trials(metric, rows)

    def review(self, rows: Sequence[Answered[Intents]], predictor: Predictor) -> Review:
        config, names = self.config, np.array(self.config.labels)
        raw, has_threshold = np.array([row.answer["raw"] for row in rows]), config.head == "prototypes"
        is_oos, scores = names == config.oos_label, raw[:, 0] if has_threshold else np.exp(log_softmax(raw))
        current = round(float(scores[:, is_oos].min().clip(-1)), 6) if has_threshold and is_oos.any() else None
        scores[:, is_oos] = -np.inf
        logits, outcomes = scores / (config.score_temperature or config.temperature) if has_threshold else raw, []
        for (dialogue, turn, _, true, answer), own in zip(rows, logits, strict=True):
            said, confidence = _said(answer), min(each["score"] for each in _scored(answer))
            # Errors about scope are the threshold's.
            is_judged = set(true) <= set(config.labels) and config.oos_label not in (*true, *said) and not true[1:]
            lead = float(own.max() - own[names == true[0]].max()) if is_judged else None
            outcomes.append(Outcome(dialogue, turn, label_set(*true), label_set(*said), confidence, lead=lead))
        is_outside = np.array([row.target == (config.oos_label,) for row in rows])
        is_right = np.array([best in row.target for best, row in zip(names[scores.argmax(1)], rows, strict=True)])
        return Review("intent", outcomes, Cutoff(scores.max(1), is_right & ~is_outside, is_outside, current))
