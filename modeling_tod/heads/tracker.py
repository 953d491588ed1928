"""The heads that track the slots and values of an ontology."""

import torch
from torch import Tensor, nn
from transformers import initialization as init

from ...configuration.ontology import Ontology
from ...configuration.tasks import TodBertDSTConfig
from ..layout import Layout
from .carrying import CarryingHead, OptionsOf, Slots, Tracked, Windows
from .mentions import Mentions
from .span_scorer import SpanScorer


class OntologyHead(CarryingHead):
    """Holds the fields of `Slots`. A weight that has a row for each slot is named `slot_...`."""

    value_vectors: Tensor
    value_of: Tensor
    value_rows: Tensor

    def __init__(self, config: TodBertDSTConfig, ontology: Ontology) -> None:
        super().__init__()
        width, slots = config.hidden_size, len(ontology.slots)
        self.sizes, self.mentions = ontology.sizes, Mentions(ontology.indices, config.max_value_length)
        self.register_buffer("value_vectors", torch.zeros(sum(self.sizes), width))
        shapes = {"value_of": self.mentions.value_of.shape, "value_rows": (slots, max(self.sizes, default=2))}
        for name, shape in shapes.items():
            self.register_buffer(name, torch.zeros(shape, dtype=torch.long), persistent=False)
        self.slot_vectors = nn.Parameter(torch.empty(slots, width))

    def reset(self) -> None:
        init.normal_(self.slot_vectors)
        sizes, value = torch.tensor(self.sizes, dtype=torch.long)[:, None], torch.arange(self.value_rows.shape[1])
        init.copy_(self.value_of, torch.from_numpy(self.mentions.value_of))
        init.copy_(self.value_rows, torch.where(value < sizes, sizes.cumsum(0) - sizes + value, -1))

    def forward(self, states: Tensor, layout: Layout, spans: Tensor, targets: Tensor | None = None) -> Tracked:
        every = self.value_rows[:, 0] >= 0
        slots = Slots(self.value_vectors, self.slot_vectors, self.value_rows, self.value_of, every, every.long())
        return self.track(states, layout, spans, slots, targets)


class TrackerHead(OntologyHead):
    def __init__(self, config: TodBertDSTConfig, ontology: Ontology) -> None:
        super().__init__(config, ontology)
        self.scorer = SpanScorer(config)

    def score(self, windows: Windows) -> tuple[Tensor, OptionsOf]:
        return self.scorer(windows)
