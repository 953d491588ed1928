"""The heads for dialogue state: the paper's cosine head, the tracker, and the schema-guided tracker."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from transformers import initialization as init

from ...configuration.dst import TodBertDSTConfig
from ...inference.schema_guide import RULED_OUT
from ..layout import Layout, pool
from ..losses.state import LOG_ZERO, dst_loss, slot_value_scores
from .carryover import CarryoverHead, Slots, TodBertDSTOutput, stack_targets
from .span_scorer import SpanScorer


class OntologyTables(nn.Module):
    """Holds an ontology's values, as in `Slots`. Subclasses name a weight with a row for each slot `slot_...`."""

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


class CosineHead(OntologyTables):
    """The paper's head: a projection G_j for each slot, and the fixed value vectors F(v)."""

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


class OntologyHead(OntologyTables, CarryoverHead):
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


class SchemaHead(CarryoverHead):
    """A tracker that knows each slot by its description alone. Its batch has the fields of `Slots`, and these:

    - `slot_numbers` [slots]: their indices in the whole schema, which labels and outputs have the columns of.
    - `schema_vectors` [texts, hidden]: of their descriptions, and then of the values that can be named.
    - `asked` [answers, slots of the whole schema]: RULED_OUT, UNSAID or NAMED.
    """

    def __init__(self, config: TodBertDSTConfig) -> None:
        super().__init__()
        self.named_lead = nn.Parameter(torch.empty(1))  # a service that a turn names is likelier to be written
        self.scorer = SpanScorer(config)

    def init_own_weights(self) -> None:
        init.constant_(self.named_lead, 0.2)

    def forward(
        self, states: Tensor, layout: Layout, config: TodBertDSTConfig, batch: Mapping[str, Tensor]
    ) -> TodBertDSTOutput:
        vectors, numbers = normalize(batch["schema_vectors"].to(states.dtype)), batch["slot_numbers"]
        tables = (batch[name] for name in ("value_rows", "value_of", "copies", "services"))
        slots, targets = Slots(vectors, vectors[: numbers.shape[0]], *tables), stack_targets(batch)
        targets = None if targets is None else targets.index_select(2, numbers)
        asked = batch["asked"].index_select(1, numbers)
        gate_bias = (5 * self.named_lead.float() * asked).masked_fill(asked == RULED_OUT, LOG_ZERO)
        tracked = self.track(states, layout, batch["spans"], slots, targets, gate_bias)
        return tracked.expand(batch["asked"].shape[1], numbers).as_output("labels" in batch)
