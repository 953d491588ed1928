"""The head for entities: each unit of a turn gets a role in an entity, and a kind."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, gelu, linear

from ...configuration.tasks import TodBertLabelConfig
from ..kernels.token_loss import IGNORE
from ..layout import Layout
from .labels import LabelHead

OUTSIDE, FIRST, INNER, LAST, ONLY = range(5)  # roles
ROLES = 5
_PLACES = 16  # units that share a token are told apart up to this many
_PLACE_GAIN = 10.0  # later places are rare, and must be learnt from few steps


class Tagged(NamedTuple):
    first: int
    last: int
    kind: int
    score: float  # the probability of the role and kind of its least sure unit


class TaggerHead(LabelHead):
    """Roles are shared by all kinds, so a kind with few examples need not learn where entities begin and end."""

    def __init__(self, config: TodBertLabelConfig) -> None:
        super().__init__(config)
        width = config.hidden_size
        self.place = nn.Embedding(_PLACES, width)
        self.mix, self.roles = nn.Linear(width, width), nn.Linear(width, ROLES)

    def forward(  # type: ignore[override]
        self, states: Tensor, layout: Layout, units: Tensor, labels: Tensor | None = None
    ) -> tuple[Tensor | None, Tensor]:
        """The loss for each answered turn, and [units, roles + kinds] logits."""
        rows, first, last, place = units.unbind(1)
        start = (layout["lengths"].cumsum(0) - layout["lengths"])[rows]
        vectors = (states[start + first] + states[start + last]) / 2
        vectors = vectors + gelu(self.mix(vectors) + _PLACE_GAIN * self.place(place.clamp(max=_PLACES - 1)))
        roles, kinds = self.roles(vectors).float(), linear(vectors, self.weight, self.bias).float()
        if labels is None:
            return None, torch.cat([roles, kinds], 1)
        pairs = zip((roles, kinds), labels.unbind(1), strict=True)
        role_loss, kind_loss = (cross_entropy(*pair, ignore_index=IGNORE, reduction="sum") for pair in pairs)
        return (role_loss + kind_loss) / layout["answer_rows"].shape[0], torch.cat([roles, kinds], 1)


def roles_of(length: int) -> list[int]:
    """Those of an entity of that many units."""
    return [ONLY] if length == 1 else [FIRST, *[INNER] * (length - 2), LAST]


def best_spans(roles: np.ndarray, kinds: np.ndarray) -> list[Tagged]:
    """The likeliest way to cut a turn into entities, from each unit's log probabilities of roles and of kinds."""
    # For the units so far: the best score with no entity open, and with one of each kind open, and where it began.
    closed, opened, began = 0.0, np.full(kinds.shape[1], -np.inf), np.zeros(kinds.shape[1], dtype=np.int64)
    ending: list[tuple[int, int] | None] = []  # the start and kind of the entity that the best closed way ends with
    for unit, (role, kind) in enumerate(zip(roles, kinds, strict=True)):
        alone, finished = closed + role[ONLY] + kind, opened + role[LAST] + kind
        best = int(np.maximum(alone, finished).argmax())
        score, start = max((alone[best], unit), (finished[best], int(began[best])))
        ending.append((start, best) if score > closed + role[OUTSIDE] else None)
        new, longer = closed + role[FIRST], opened + role[INNER]
        began, opened = np.where(new > longer, unit, began), np.maximum(new, longer) + kind
        closed = max(score, closed + role[OUTSIDE])
    spans, last = [], len(ending) - 1
    while last >= 0:
        first, number = ending[last] or (last, None)
        if number is not None:
            own = np.arange(first, last + 1)
            least = (roles[own, roles_of(len(own))] + kinds[own, number]).min()
            spans.append(Tagged(first, last, number, float(np.exp(least))))
        last = first - 1
    return spans[::-1]
