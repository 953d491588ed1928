"""Response selection: a dual encoder whose two sides share their weights."""

import os
from pathlib import Path
from typing import ClassVar, cast

from torch import Tensor
from transformers.utils import can_return_tuple

from ..configuration.hub import INDEX_FILE, HubOptions, find_file
from ..configuration.tasks import TodBertResponseConfig
from ..inference.backend import Cache
from ..inference.processors.response import ResponseProcessor
from ..inference.response_index import ResponseIndex
from .heads.ranking import ResponseHead, TodBertResponseOutput, plan_pairs
from .kernels.packing import tensor_arguments
from .layout import Layout
from .task import Task, TodBertTaskModel
from .todbert import Batch


class ResponseTask(Task):
    processor_class = ResponseProcessor
    processor: ResponseProcessor

    def build_head(self) -> ResponseHead:
        return ResponseHead()

    def plan(self, batch: Batch, as_padded: bool = False) -> Layout:
        if "input_ids" not in batch:  # responses alone are laid out like contexts
            batch = {name.removeprefix("response_"): each for name, each in batch.items()}
        return plan_pairs(self.config, batch, 0 * batch["input_ids"], as_padded)

    def load_files(self, name: str | os.PathLike[str], hub: HubOptions) -> None:
        if path := find_file(name, INDEX_FILE, hub):
            self.processor.index = ResponseIndex.load(path)

    def save_files(self, folder: Path) -> None:
        if self.processor.index is not None:
            self.processor.index.save(folder / INDEX_FILE)

    def clear_caches(self) -> None:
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
        cache: Cache | None = None,
        return_loss: bool = True,
        layout: Layout | None = None,
    ) -> TodBertResponseOutput:
        """Encode contexts, responses or both. With both, response i answers context i and the rest are negatives."""
        return self.forward_task(cast(Batch, tensor_arguments(locals()) | {"return_loss": return_loss}), cache, layout)
