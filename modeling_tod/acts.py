"""Dialogue acts: tagging a turn, or predicting the system's next."""

from collections.abc import Sequence
from typing import ClassVar

from ..configuration.tasks import TodBertActsConfig
from ..dialogue import Dialogue
from ..tokenization.windows import Window
from .answers import Answer, Reading
from .heads.labels import ActsHead
from .labelled import TodBertLabelModel
from .task import TodBertTaskOutput, exchange_ends


class TodBertForDialogueActs(TodBertLabelModel):
    """Names what a turn does, with a probability for each act. Answers `{"acts": [...]}`.

    These are the acts of the last system turn, read with the user turn after it if there is one. With
    `config.next_acts` they are those of the system turn to come. `labels` is [turns, acts], 1 where a turn has the
    act, and the loss is a mean over both.
    """

    config_class = TodBertActsConfig
    auto_classes: ClassVar = {"AutoModel": "TodBertForDialogueActs"}
    head_fields = ("labels", "next_acts")

    def _new_head(self) -> ActsHead:
        return ActsHead(self.config)

    @property
    def _tagged_roles(self) -> list[str]:
        return self.config.tagged_roles or ["assistant"]

    def answered_turns(self, roles: Sequence[str]) -> list[int]:
        if self.config.next_acts:
            return exchange_ends(roles)
        return [index for index, role in enumerate(roles) if role in self._tagged_roles]

    def as_dialogue(self, dialogue: Dialogue) -> Dialogue:
        if isinstance(dialogue, str) and not self.config.next_acts:  # the turn to tag
            return [{"role": self._tagged_roles[0], "content": dialogue}]
        return dialogue

    def read(self, outputs: TodBertTaskOutput, windows: Sequence[Window], **_: object) -> list[Reading]:
        given = (outputs["logits"].sigmoid() > self.config.act_threshold).tolist()
        return [{"acts": [act for act, is_given in zip(self.labels, turn, strict=True) if is_given]} for turn in given]

    def no_answer(self) -> Answer:
        return {"acts": []}
