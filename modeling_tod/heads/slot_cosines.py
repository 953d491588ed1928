"""The paper's head for dialogue state."""

import torch
from torch import Tensor, nn
from transformers import initialization as init

from ...configuration.ontology import Ontology
from ...configuration.tasks import TodBertDSTConfig
from ..layout import Layout, pool
from ..losses.state import dst_loss, slot_value_scores


class CosineHead(nn.Module):
    """A projection G_j for each slot, and the fixed vectors F(v)."""

    value_vectors: Tensor  # [all values, hidden]

    def __init__(self, config: TodBertDSTConfig, ontology: Ontology) -> None:
        super().__init__()
        self.sizes, self.temperature, self.spread = ontology.sizes, config.temperature, config.initializer_range
        self.register_buffer("value_vectors", torch.zeros(sum(self.sizes), config.hidden_size))
        self.slot_weights = nn.Parameter(torch.empty(len(self.sizes), config.hidden_size, config.hidden_size))
        self.slot_biases = nn.Parameter(torch.empty(len(self.sizes), config.hidden_size))

    def reset(self) -> None:
        init.normal_(self.slot_weights, std=self.spread)
        init.zeros_(self.slot_biases)

    def forward(self, states: Tensor, layout: Layout, labels: Tensor | None = None) -> tuple[Tensor | None, Tensor]:
        """The loss, if there are labels, and the logits."""
        projected = torch.einsum("ai,soi->aso", pool(states, layout), self.slot_weights) + self.slot_biases
        logits = slot_value_scores(projected, self.value_vectors.split(self.sizes)).float() / self.temperature
        return None if labels is None else dst_loss(logits, labels), logits
