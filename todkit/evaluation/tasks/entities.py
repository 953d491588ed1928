"""Evaluation of entities."""

from collections.abc import Iterable, Sequence
from operator import itemgetter

from ...corpora.entities import entities_of
from ...dialogue import Entity, Record
from ...inference.predictor import Predictor
from ..labels import count_labels, f1_metrics
from ..reports.outcomes import Label, Outcome, Review
from .base import Answered, Evaluator

Entities = list[Entity]
Span = tuple[str, int, int]  # a kind of entity, its start and its end


def spans_of(entities: Iterable[Entity]) -> set[Span]:
    return {(each["entity"], each["start"], each["end"]) for each in entities}


class EntitiesEvaluator(Evaluator[Entities]):
    name = "entities"
    needs = '"entities" on a user turn'
    example = (
        '{"messages": [{"role": "user", "content": "A taxi to Leeds.", '
        '"entities": [{"entity": "city", "start": 10, "end": 15}]}]}'
    )

    def find_targets(self, record: Record) -> dict[int, Entities]:
        said = ((index, entities_of(each)) for index, each in enumerate(record["messages"]) if each["role"] == "user")
        return {index: entities for index, entities in said if entities is not None}

    def label_names(self, target: Entities) -> Iterable[str]:
        return [each["entity"] for each in target]

    def metrics(self, rows: Sequence[Answered[Entities]], predictor: Predictor) -> dict[str, float]:
        turns = [(spans_of(row.target), spans_of(row.answer["entities"])) for row in rows]
        unknown = (kind for true, _ in turns for kind, _, _ in sorted(true) if kind not in self.config.labels)
        return f1_metrics(count_labels(turns, itemgetter(0))) | {"unknown_labels": self.count_unknown(unknown)}

    def review(self, rows: Sequence[Answered[Entities]], predictor: Predictor) -> Review:
        """A label is a kind with its text. Where a turn has those twice, the span's start tells them apart."""
        known, outcomes = set(self.config.labels), []
        for dialogue, turn, text, true, answer in rows:
            gold, scores = spans_of(true), {min(spans_of([each])): each["score"] for each in answer["entities"]}
            labels = {span: Label(span[0], text[span[1] : span[2]]) for span in gold | scores.keys()}
            for span, label in [each for each in labels.items() if list(labels.values()).count(each[1]) > 1]:
                labels[span] = Label(label.name, f"{label.value} (at {span[1]})")
            wrong = [score for span, score in scores.items() if span not in gold]
            confidence = min(scores.values(), default=None) if gold == scores.keys() else max(wrong, default=None)
            true_labels, said = (frozenset(labels[span] for span in spans) for spans in (gold, scores))
            outcomes.append(Outcome(dialogue, turn, true_labels, said, confidence, {each[0] for each in gold} <= known))
        return Review("entity", outcomes)
