"""The paper's head for dialogue state."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn
from transformers import initialization as init

from ...configuration.tasks import TodBertDSTConfig
from ..layout import Layout, pool
from ..losses.state import dst_loss, slot_value_scores
from .carrying import TodBertDSTOutput
from .tracker import OntologyTables


class CosineHead(OntologyTables):
    """A projection G_j for each slot, and the fixed vectors F(v)."""

    def __init__(self, config: TodBertDSTConfig, tables: Mapping[str, np.ndarray]) -> None:
        super().__init__(config, tables)
        slots, width, self.initializer_range = len(self.value_rows), config.hidden_size, config.initializer_range
        self.slot_weights = nn.Parameter(torch.empty(slots, width, width))
        self.slot_biases = nn.Parameter(torch.empty(slots, width))

    def init_own_weights(self) -> None:
        super().init_own_weights()
        init.normal_(self.slot_weights, std=self.initializer_range)
        init.zeros_(self.slot_biases)

    def forward(
        self, states: Tensor, layout: Layout, config: TodBertDSTConfig, batch: Mapping[str, Tensor]
    ) -> TodBertDSTOutput:
        projected = torch.einsum("ai,soi->aso", pool(states, layout), self.slot_weights) + self.slot_biases
        logits = slot_value_scores(projected, self.value_vectors, self.value_rows).float() / config.temperature
        return TodBertDSTOutput(dst_loss(logits, batch["labels"]) if "labels" in batch else None, logits)
