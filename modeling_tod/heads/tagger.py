"""The head for entities: each unit of a turn gets a BIOES tag, and a kind."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, gelu, linear

from ...configuration.tasks import TodBertEntitiesConfig, TodBertLabelConfig
from ...inference.tagging import CAPITALIZED, TAGS
from ..layout import Layout
from .labels import LabelHead, TodBertTaskOutput

_MAX_RANK = 16  # up to this many units that share a token get an embedding of their own
_FEATURE_GAIN = 5.0
_RANK_GAIN = 10.0  # later ranks are rare, and must be learnt from few steps


class TaggerHead(LabelHead):
    """Tags are shared by all kinds, so a kind with few examples need not learn where entities begin and end."""

    def __init__(self, config: TodBertEntitiesConfig) -> None:
        super().__init__(config)
        width = config.hidden_size
        self.place = nn.Embedding(_MAX_RANK, width)
        self.mix, self.roles = nn.Linear(width, width), nn.Linear(width, TAGS)
        if config.value_features:
            self.features = nn.Embedding(CAPITALIZED + 1, width)

    def forward(  # type: ignore[override]
        self, states: Tensor, layout: Layout, config: TodBertLabelConfig, batch: Mapping[str, Tensor]
    ) -> TodBertTaskOutput:
        """Return [units, tags + kinds] logits, and the loss as a mean over the answered turns."""
        rows, first, last, rank, *features = batch["units"].unbind(1)
        start = (layout["lengths"].cumsum(0) - layout["lengths"])[rows]
        vectors = (states[start + first] + states[start + last]) / 2
        if features:
            vectors = vectors + _FEATURE_GAIN * self.features(features[0])
        vectors = vectors + gelu(self.mix(vectors) + _RANK_GAIN * self.place(rank.clamp(max=_MAX_RANK - 1)))
        logits = [self.roles(vectors).float(), linear(vectors, self.weight, self.bias).float()]
        if "labels" not in batch:
            return TodBertTaskOutput(logits=torch.cat(logits, 1))
        pairs = zip(logits, batch["labels"].unbind(1), strict=True)
        tag_loss, kind_loss = (cross_entropy(*pair, reduction="sum") for pair in pairs)
        return TodBertTaskOutput((tag_loss + kind_loss) / layout["answer_rows"].shape[0], torch.cat(logits, 1))
