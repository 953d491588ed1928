"""Response selection: a dual encoder whose two sides share their weights."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, ClassVar

from torch import Tensor
from transformers.utils import can_return_tuple

from ..configuration.hub import INDEX_FILE, HubOptions, find_file
from ..configuration.tasks import TodBertResponseConfig
from ..inference.processors.response import ResponseProcessor
from ..inference.response_index import ResponseIndex
from .heads.ranking import ResponseHead, TodBertResponseOutput, plan_pairs
from .layout import Layout
from .task import Task, TodBertTaskModel
from .todbert import Batch, given

if TYPE_CHECKING:
    from .backbones.turn_cache import TurnCache


class ResponseTask(Task):
    processor_class = ResponseProcessor

    def build_head(self) -> ResponseHead:
        return ResponseHead()

    def plan(self, batch: Batch, as_padded: bool = False) -> Layout:
        names = (side + name for side in ("", "response_") for name in ("input_ids", "attention_mask"))
        ids, mask, responses, response_mask = map(batch.get, names)
        if ids is None:
            ids, mask, responses = batch["response_input_ids"], response_mask, None
        return plan_pairs(self.config, ids, mask, responses, response_mask, batch.get("turn_mask"), 0 * ids, as_padded)

    def load_files(self, name: str | os.PathLike[str], hub: HubOptions) -> None:
        if path := find_file(name, INDEX_FILE, hub):
            self.processor.index = ResponseIndex.load(path)

    def forget_vectors(self) -> None:
        self.processor.last_built = self.processor.last_checked = None


class TodBertForResponseSelection(TodBertTaskModel):
    """Ranks candidate replies for a dialogue. Answers `{"responses": [{"text": ..., "score": ...}]}`.

    `index` holds the candidates that serve when a call names none. It is saved and loaded with the model.
    """

    config_class, task_class = TodBertResponseConfig, ResponseTask
    auto_classes: ClassVar = {"AutoModel": "TodBertForResponseSelection"}

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        response_input_ids: Tensor | None = None,
        response_attention_mask: Tensor | None = None,
        turn_mask: Tensor | None = None,
        cache: TurnCache | None = None,
        return_loss: bool = True,
        layout: Layout | None = None,
    ) -> TodBertResponseOutput:
        """Encode contexts, responses or both. With both, response i answers context i and the rest are negatives."""
        contexts = given(input_ids=input_ids, attention_mask=attention_mask, turn_mask=turn_mask)
        responses = given(response_input_ids=response_input_ids, response_attention_mask=response_attention_mask)
        return self.forward_task({**contexts, **responses, "return_loss": return_loss}, cache, layout)
