"""Evaluation of entities."""

from collections.abc import Iterable, Sequence
from operator import itemgetter

from ...corpora.entities import entities_of
from ...dialogue import Entity, Record
from ...inference.answers import FoundEntity
from ...inference.predictor import Predictor
from ..labels import count_labels, f1_metrics
from ..reports.outcomes import Label, Outcome, Review
from .base import Answered, Evaluator

Entities = list[Entity]
Span = tuple[str, int, int]  # a kind of entity, its start and its end


def label_of(entity: Entity) -> str:
    """Return the tagger's label for an entity: its kind, with its role if it has one."""
    return f"{entity['entity']}:{entity['role']}" if entity.get("role") else entity["entity"]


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
        return list(map(label_of, target))

    def label(self, entity: Entity) -> str:
        """A model that has learnt no roles is not judged by them."""
        return label_of(entity) if self.config.roles else entity["entity"]

    def _spans(self, entities: Iterable[Entity]) -> set[Span]:
        return {(self.label(each), each["start"], each["end"]) for each in entities}

    def _found(self, rows: Sequence[Answered[Entities]]) -> list[list[FoundEntity]]:
        """Return each answer's entities, without the matches of rules for kinds that the data does not mark."""
        marked = {each["entity"] for row in rows for each in row.target}
        return [
            [each for each in row.answer["entities"] if "source" not in each or each["entity"] in marked]
            for row in rows
        ]

    def metrics(self, rows: Sequence[Answered[Entities]], predictor: Predictor) -> dict[str, float]:
        turns = [(self._spans(row.target), self._spans(own)) for row, own in zip(rows, self._found(rows), strict=True)]
        unknown = (kind for true, _ in turns for kind, _, _ in sorted(true) if kind not in self.config.labels)
        return f1_metrics(count_labels(turns, itemgetter(0))) | {"unknown_labels": self.count_unknown(unknown)}

    def review(self, rows: Sequence[Answered[Entities]], predictor: Predictor) -> Review:
        """A label is a kind with its text. Where a turn has those twice, the span's start tells them apart."""
        outcomes = []
        for (dialogue, turn, text, true, _), found in zip(rows, self._found(rows), strict=True):
            gold, scores = self._spans(true), {min(self._spans([each])): each["score"] for each in found}
            labels = {span: Label(span[0], text[span[1] : span[2]]) for span in gold | scores.keys()}
            for span, label in [each for each in labels.items() if list(labels.values()).count(each[1]) > 1]:
                labels[span] = Label(label.name, f"{label.value} (at {span[1]})")
            wrong = [score for span, score in scores.items() if span not in gold]
            confidence = min(scores.values(), default=None) if gold == scores.keys() else max(wrong, default=None)
            true_labels, said = (frozenset(labels[span] for span in spans) for spans in (gold, scores))
            outcomes.append(Outcome(dialogue, turn, true_labels, said, confidence))
        return Review("entity", outcomes)
