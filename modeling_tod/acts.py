"""Dialogue acts: tagging a turn, or predicting the system's next."""

from typing import ClassVar

from ..configuration.tasks import TodBertActsConfig
from ..inference.processors.acts import ActsProcessor
from .heads.labels import ActsHead
from .labelled import LabelTask, TodBertLabelModel


class ActsTask(LabelTask):
    processor_class, head_fields = ActsProcessor, ("labels", "next_acts")
    head_class = ActsHead


class TodBertForDialogueActs(TodBertLabelModel):
    """Names what a turn does, with a probability for each act. Answers `{"acts": [...]}`.

    These are the acts of the last system turn, read with the user turn after it if there is one. With
    `config.next_acts` they are those of the system turn to come. `labels` is [turns, acts], 1 where a turn has the
    act, and the loss is a mean over both.
    """

    config_class, task_class = TodBertActsConfig, ActsTask
    auto_classes: ClassVar = {"AutoModel": "TodBertForDialogueActs"}
