"""The heads that track the slots and values of an ontology."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn
from transformers import initialization as init

from ...configuration.tasks import TodBertDSTConfig
from ..layout import Layout
from .carrying import CarryingHead, ScoreValues, Slots, TodBertDSTOutput, Windows, stack_targets
from .span_scorer import SpanScorer


class OntologyTables(nn.Module):
    """Holds an ontology's values as `Slots` has them. A weight that has a row for each slot is named `slot_...`."""

    value_vectors: Tensor
    value_of: Tensor
    value_rows: Tensor

    def __init__(self, config: TodBertDSTConfig, tables: Mapping[str, np.ndarray]) -> None:
        super().__init__()
        self.tables = tables
        self.register_buffer("value_vectors", torch.zeros((tables["value_rows"] >= 0).sum(), config.hidden_size))
        for name, table in tables.items():
            self.register_buffer(name, torch.zeros(table.shape, dtype=torch.long), persistent=False)

    def init_own_weights(self) -> None:
        for name, table in self.tables.items():
            init.copy_(getattr(self, name), torch.from_numpy(table))


class OntologyHead(OntologyTables, CarryingHead):
    def __init__(self, config: TodBertDSTConfig, tables: Mapping[str, np.ndarray]) -> None:
        super().__init__(config, tables)
        self.slot_vectors = nn.Parameter(torch.empty(len(self.value_rows), config.hidden_size))

    def init_own_weights(self) -> None:
        super().init_own_weights()
        init.normal_(self.slot_vectors)

    def forward(
        self, states: Tensor, layout: Layout, config: TodBertDSTConfig, batch: Mapping[str, Tensor]
    ) -> TodBertDSTOutput:
        every = self.value_rows[:, 0] >= 0
        slots = Slots(self.value_vectors, self.slot_vectors, self.value_rows, self.value_of, every, every.long())
        return self.track(states, layout, batch["spans"], slots, stack_targets(batch)).as_output("labels" in batch)


class TrackerHead(OntologyHead):
    def __init__(self, config: TodBertDSTConfig, tables: Mapping[str, np.ndarray]) -> None:
        super().__init__(config, tables)
        self.scorer = SpanScorer(config)

    def score(self, windows: Windows) -> tuple[Tensor, ScoreValues]:
        return self.scorer(windows)
