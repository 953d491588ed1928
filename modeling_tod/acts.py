"""Dialogue acts: tagging a turn, or predicting the system's next."""

from collections.abc import Sequence
from typing import Any, ClassVar

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from transformers.utils import can_return_tuple

from ..configuration.tasks import TodBertActsConfig
from .backbones.turn_cache import TurnCache
from .labelled import TodBertLabelModel
from .task import Answer, TodBertTaskOutput, exchange_ends


class TodBertForDialogueActs(TodBertLabelModel):
    """A sigmoid for each act. Answers `{"acts": [...]}`.

    These are the acts of the last system turn, read with the user turn after it if there is one. With
    `config.next_acts` they are those of the system turn to come.
    """

    config_class = TodBertActsConfig
    auto_classes: ClassVar = {"AutoModel": "TodBertForDialogueActs"}
    head_fields = ("labels", "next_acts")

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        turn_mask: Tensor | None = None,
        cache: TurnCache | None = None,
    ) -> TodBertTaskOutput:
        """`labels` is [turns, acts], 1 where a turn has the act. The loss is a mean over both."""
        logits = self.head(self._encode(input_ids, attention_mask, turn_mask, cache)).float()
        loss = None if labels is None else binary_cross_entropy_with_logits(logits, labels.float())
        return TodBertTaskOutput(loss=loss, logits=logits)

    @property
    def _tagged_roles(self) -> list[str]:
        return self.config.tagged_roles or ["assistant"]

    def answered_turns(self, roles: Sequence[str]) -> list[int]:
        if self.config.next_acts:
            return exchange_ends(roles)
        return [index for index, role in enumerate(roles) if role in self._tagged_roles]

    def as_dialogue(self, dialogue: Any) -> Any:
        if isinstance(dialogue, str) and not self.config.next_acts:  # the turn to tag
            return [{"role": self._tagged_roles[0], "content": dialogue}]
        return dialogue

    def read(self, outputs: Any, windows: Sequence[Any], **_: Any) -> list[Answer]:
        given = (outputs.logits.sigmoid() > self.config.act_threshold).tolist()
        return [{"acts": [act for act, is_given in zip(self.labels, turn, strict=True) if is_given]} for turn in given]

    def no_answer(self) -> Answer:
        return {"acts": []}
