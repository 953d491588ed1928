"""The base of the tasks that have a list of labels."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import torch
from torch import Tensor
from transformers.utils import can_return_tuple

from ..dialogue import Json
from ..errors import UsageError
from ..inference.backend import Cache
from .backend import replace_tensors
from .heads.labels import LabelHead, TodBertTaskOutput
from .kernels.packing import tensor_arguments
from .layout import Layout
from .task import Task, TodBertTaskModel

if TYPE_CHECKING:
    from ..tokenization.todbert import TodBertTokenizer


class LabelTask(Task):
    """A task whose head has a row of weights for each of `config.labels`."""

    head_class: type[LabelHead]

    def build_head(self) -> LabelHead:
        return self.head_class(self.config)

    def start_head(self, model: TodBertTaskModel, tokenizer: TodBertTokenizer, settings: Mapping[str, Json]) -> None:
        if self.config.labels and self.config.labels == settings.get("labels"):  # inherited from the old head
            self.config.labels = None
            self._resize_head(model, 0)

    def add_labels(self, model: TodBertTaskModel, labels: Iterable[str]) -> None:
        """Append the new labels, sorted. They are never predicted until they are trained."""
        known = self.config.labels or []
        if new := sorted(set(labels) - set(known)):
            self.config.labels = [*known, *new]
            self.config.check()
            self._resize_head(model, len(known))

    @torch.no_grad()
    def _resize_head(self, model: TodBertTaskModel, known: int) -> None:
        head = model.heads[self.processor.name]
        resized = self.build_head().to(head.get_parameter("weight")).apply(model._init_weights)
        if known:
            for grown, kept in zip(resized.parameters(), head.parameters(), strict=True):
                grown[: len(kept)] = kept
            resized.init_new_labels(known, self.config)
        replace_tensors(head, resized.state_dict())


class TodBertLabelModel(TodBertTaskModel):
    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        turn_mask: Tensor | None = None,
        cache: Cache | None = None,
        layout: Layout | None = None,
        inputs_embeds: None = None,
        output_hidden_states: bool | None = None,
        output_attentions: bool | None = None,
        units: Tensor | None = None,
    ) -> TodBertTaskOutput:
        """Score the turns that `turn_mask` marks, or else each row's last. The class describes its `labels`."""
        if inputs_embeds is not None:
            raise UsageError("This model finds turns by their markers, so it takes input_ids only.")
        flags = self.bert.output_flags(output_hidden_states, output_attentions) if cache is None else {}
        return self.forward_task(tensor_arguments(locals()), cache, layout, **flags)

    @property
    def labels(self) -> list[str]:
        return next(iter(self.processors.values())).labels
