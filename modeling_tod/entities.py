"""Entities: the spans of a user's turn that name a thing."""

from typing import ClassVar

from ..configuration.tasks import TodBertEntitiesConfig
from ..inference.processors.entities import EntitiesProcessor
from .heads.tagger import TaggerHead
from .labelled import LabelTask, TodBertLabelModel


class EntitiesTask(LabelTask):
    processor_class, head_fields, inputs = EntitiesProcessor, ("labels",), ("units",)
    head_class = TaggerHead


class TodBertForEntities(TodBertLabelModel):
    """Finds the entities of a user turn. Answers `{"entities": [{"entity", "start", "end", "value", "score"}]}`.

    Offsets count the code points of the turn's text, and `end` is exclusive.

    `forward` scores *units*: words, numbers and signs. `units` is [units, 4], each one's row, first and last column,
    and rank among the units that share a token. `value_features` adds a column.
    `logits` is [units, 5 + kinds], for the BIOES tags and then for each
    kind. `labels` is [units, 2], each one's tag and the index of its kind in `config.labels`, or -100.
    """

    config_class, task_class = TodBertEntitiesConfig, EntitiesTask
    auto_classes: ClassVar = {"AutoModel": "TodBertForEntities"}
