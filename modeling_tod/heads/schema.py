"""The schema-guided head: a tracker that knows each slot by its description alone."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from transformers import initialization as init

from ...configuration.tasks import TodBertDSTConfig
from ...inference.schema_guide import RULED_OUT
from ..layout import Layout
from ..losses.state import LOG_ZERO
from .carrying import CarryingHead, ScoreValues, Slots, TodBertDSTOutput, Windows, stack_targets
from .span_scorer import SpanScorer


class SchemaHead(CarryingHead):
    """Its batch holds some slots of a schema, beside the fields of `Slots`:

    - `slot_numbers` [slots]: their places in the whole schema, for each slot of which labels and outputs have a column.
    - `schema_vectors` [texts, hidden]: of their descriptions, and then of the values that can be named.
    - `asked` [answers, slots of the whole schema]: RULED_OUT, UNSAID or NAMED.
    """

    def __init__(self, config: TodBertDSTConfig) -> None:
        super().__init__()
        self.named_lead = nn.Parameter(torch.empty(1))  # a service that a turn names is likelier to be written
        self.scorer = SpanScorer(config)

    def init_own_weights(self) -> None:
        init.constant_(self.named_lead, 0.2)

    def score(self, windows: Windows) -> tuple[Tensor, ScoreValues]:
        return self.scorer(windows)

    def forward(
        self, states: Tensor, layout: Layout, config: TodBertDSTConfig, batch: Mapping[str, Tensor]
    ) -> TodBertDSTOutput:
        vectors, numbers = normalize(batch["schema_vectors"].to(states.dtype)), batch["slot_numbers"]
        tables = (batch[name] for name in ("value_rows", "value_of", "copies", "services"))
        slots, targets = Slots(vectors, vectors[: numbers.shape[0]], *tables), stack_targets(batch)
        targets = None if targets is None else targets.index_select(2, numbers)
        asked = batch["asked"].index_select(1, numbers)
        leads = (5 * self.named_lead.float() * asked).masked_fill(asked == RULED_OUT, LOG_ZERO)
        tracked = self.track(states, layout, batch["spans"], slots, targets, leads)
        return tracked.among(batch["asked"].shape[1], numbers).as_output("labels" in batch)
