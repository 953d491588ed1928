"""The heads that score a list of labels: intents and dialogue acts."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, linear, normalize
from transformers import initialization as init
from transformers.utils import ModelOutput

from ...configuration.tasks import TodBertActsConfig, TodBertIntentConfig, TodBertLabelConfig
from ..layout import Layout, pool


@dataclass
class TodBertTaskOutput(ModelOutput):
    """`logits` has a row for each answered turn: by default the last turn of each dialogue. `loss` is their mean."""

    loss: Tensor | None = None
    logits: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    attentions: tuple[Tensor, ...] | None = None


class LabelHead(nn.Linear):
    """A linear classifier over `config.labels`."""

    def __init__(self, config: TodBertLabelConfig, bias: bool = True) -> None:
        super().__init__(config.hidden_size, len(config.labels or [None]), bias)

    def forward(  # type: ignore[override]
        self, states: Tensor, layout: Layout, config: TodBertLabelConfig, batch: Mapping[str, Tensor]
    ) -> TodBertTaskOutput:
        vectors = pool(states, layout)
        loss = self.loss(vectors, config, batch["labels"]) if "labels" in batch else None
        return TodBertTaskOutput(loss=loss, logits=self.logits(vectors, config))

    def logits(self, vectors: Tensor, config: TodBertLabelConfig) -> Tensor:
        return linear(vectors, self.weight, self.bias).float()

    def loss(self, vectors: Tensor, config: TodBertLabelConfig, labels: Tensor) -> Tensor:
        return _mean_cross_entropy(self.logits(vectors, config), labels)

    def init_new_labels(self, known: int, config: TodBertLabelConfig) -> None:
        """Initialize the labels after the first `known` so that they never win until they are trained."""
        self.weight[known:], self.bias[known:] = self.weight[:known].mean(0), self.bias[:known].mean() - 1


def _mean_cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    return cross_entropy(logits, labels, reduction="sum") / (labels >= 0).sum().clamp(min=1)


def _is_oos(config: TodBertIntentConfig, cosines: Tensor) -> Tensor:
    labels = config.labels or []
    oos = labels.index(config.oos_label) if config.oos_label in labels else -1
    return torch.arange(cosines.shape[1], device=cosines.device) == oos


def _threshold_logits(cosines: Tensor, config: TodBertIntentConfig, threshold: float) -> Tensor:
    """Return cosines over the temperature, with the threshold in the out-of-scope column."""
    return cosines.masked_fill(_is_oos(config, cosines), threshold) / config.temperature


def gibberish_lead(cosines: Tensor, config: TodBertIntentConfig) -> Tensor:
    """Return [turns, 1]: how much nearer each turn is to gibberish than to its best intent."""
    is_oos = _is_oos(config, cosines)
    gibberish, best = (cosines.masked_fill(others, -1).amax(1, keepdim=True) for others in (~is_oos, is_oos))
    return gibberish - best


class PrototypeHead(LabelHead):
    """One vector for each intent, which is zero until the Trainer sets it from that intent's examples.

    The out-of-scope row is read only under `refuse_gibberish`.
    """

    def __init__(self, config: TodBertIntentConfig) -> None:
        super().__init__(config, bias=False)

    def init_own_weights(self) -> None:
        init.zeros_(self.weight)

    def cosines(self, vectors: Tensor) -> Tensor:
        return (normalize(vectors) @ normalize(self.weight).T).float()

    def logits(self, vectors: Tensor, config: TodBertIntentConfig) -> Tensor:
        cosines = self.cosines(vectors).masked_fill(self.weight.abs().sum(1) == 0, -1)  # an unset prototype never wins
        if config.refuse_gibberish:
            cosines = cosines - (gibberish_lead(cosines, config) > config.gibberish_margin).float()
        threshold = config.oos_margin if config.oos_threshold is None else config.oos_threshold
        return _threshold_logits(cosines, config, threshold)

    def loss(self, vectors: Tensor, config: TodBertIntentConfig, labels: Tensor) -> Tensor:
        return _mean_cross_entropy(_threshold_logits(self.cosines(vectors), config, config.oos_margin), labels)

    def init_new_labels(self, known: int, config: TodBertLabelConfig) -> None:
        self.weight[known:] = 0


class ActsHead(LabelHead):
    """A multi-label classifier, with a sigmoid for each act."""

    def loss(self, vectors: Tensor, config: TodBertLabelConfig, labels: Tensor) -> Tensor:
        return binary_cross_entropy_with_logits(self.logits(vectors, config), labels.float())

    def init_new_labels(self, known: int, config: TodBertActsConfig) -> None:
        self.weight[known:], self.bias[known:] = 0, math.log(max(config.act_threshold, 1e-6)) - 2
