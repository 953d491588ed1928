"""The schema-guided head: a tracker that knows each slot by its description alone."""

from typing import NotRequired

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from transformers import initialization as init

from ...configuration.tasks import TodBertDSTConfig
from ..layout import Layout
from ..losses.state import IMPOSSIBLE
from .carrying import CarryingHead, OptionsOf, Slots, Tracked, Windows
from .span_scorer import SpanScorer

# What a turn says of a slot's service.
RULED_OUT, UNSAID, NAMED = -1, 0, 1


class SchemaInputs(Layout):
    """Some slots of a schema as tensors. The layout is that of `ids`."""

    ids: Tensor  # [texts, length]: the slots' descriptions, then the values that can be named
    numbers: Tensor  # [slots]: their places in the whole schema
    value_rows: Tensor  # these four are the fields of `Slots`
    value_of: Tensor
    copies: Tensor
    services: Tensor
    asked: NotRequired[Tensor]  # [answers, slots of the whole schema]: RULED_OUT, UNSAID or NAMED
    vectors: NotRequired[Tensor]  # [texts, hidden], once the texts are encoded


class SchemaHead(CarryingHead):
    def __init__(self, config: TodBertDSTConfig) -> None:
        super().__init__()
        self.named_lead = nn.Parameter(torch.empty(1))  # a service that a turn names is likelier to be written
        self.scorer = SpanScorer(config)

    def reset(self) -> None:
        init.constant_(self.named_lead, 0.2)

    def score(self, windows: Windows) -> tuple[Tensor, OptionsOf]:
        return self.scorer(windows)

    def forward(
        self, states: Tensor, layout: Layout, spans: Tensor, targets: Tensor | None, schema: SchemaInputs
    ) -> Tracked:
        """The targets and the result have a column for each slot of the whole schema."""
        vectors, numbers = normalize(schema["vectors"]), schema["numbers"]
        tables = (schema["value_rows"], schema["value_of"], schema["copies"], schema["services"])
        slots = Slots(vectors, vectors[: numbers.shape[0]], *tables)
        targets = None if targets is None else targets.index_select(2, numbers)
        asked = schema["asked"].index_select(1, numbers)
        leads = (5 * self.named_lead.float() * asked).masked_fill(asked == RULED_OUT, IMPOSSIBLE)
        return self.track(states, layout, spans, slots, targets, leads).among(schema["asked"].shape[1], numbers)
