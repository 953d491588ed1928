"""The heads that score a list of labels: intents and dialogue acts."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, linear, normalize, softplus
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
    vectors: Tensor | None = None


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


def _prototype_loss(cosines: Tensor, config: TodBertIntentConfig, labels: Tensor) -> Tensor:
    """Return the cross-entropy of each true label against a turn's rivals, of which the threshold is one.

    Under `multi_intent`, the rivals must also lie below the threshold, as in the ZLPR loss (Su et al., 2022).
    """
    logits = _threshold_logits(cosines, config, config.oos_margin)
    if labels.ndim == 1:
        return _mean_cross_entropy(logits, labels)
    rivals, lowest = labels == 0, torch.finfo(logits.dtype).min / 2
    losses = (softplus(logits.masked_fill(~rivals, lowest).logsumexp(1, keepdim=True) - logits) * (labels == 1)).sum(1)
    if config.multi_intent:
        wrong = logits.masked_fill(~rivals | _is_oos(config, logits), lowest).logsumexp(1)
        losses = losses + softplus(wrong - config.oos_margin / config.temperature)
    return losses.sum() / (labels == 1).any(1).sum().clamp(min=1)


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

    def forward(  # type: ignore[override]
        self, states: Tensor, layout: Layout, config: TodBertIntentConfig, batch: Mapping[str, Tensor]
    ) -> TodBertTaskOutput:
        vectors = pool(states, layout)
        pooled = cosines = self.cosines(vectors)
        if config.multi_intent:  # a mean blurs several requests, so each intent also gets the token nearest to it
            answers, tokens = layout["pooled"][0], layout["pooled"][1]
            by_token, lowest = self.cosines(states.index_select(0, tokens)), torch.full_like(pooled, -1)
            cosines = (pooled + lowest.scatter_reduce(0, answers[:, None].expand_as(by_token), by_token, "amax")) / 2
        loss = _prototype_loss(cosines, config, batch["labels"]) if "labels" in batch else None
        return TodBertTaskOutput(loss=loss, logits=self._logits(cosines, pooled, config), vectors=vectors.float())

    def logits(self, vectors: Tensor, config: TodBertIntentConfig) -> Tensor:
        return self._logits(cosines := self.cosines(vectors), cosines, config)

    def _logits(self, cosines: Tensor, pooled: Tensor, config: TodBertIntentConfig) -> Tensor:
        is_unset = self.weight.abs().sum(1) == 0
        cosines = cosines.masked_fill(is_unset, -1)  # an unset prototype never wins
        if config.refuse_gibberish:
            cosines = (
                cosines - (gibberish_lead(pooled.masked_fill(is_unset, -1), config) > config.gibberish_margin).float()
            )
        threshold = config.oos_margin if config.oos_threshold is None else config.oos_threshold
        return _threshold_logits(cosines, config, threshold + config.prototype_offset * (threshold > -1))

    def init_new_labels(self, known: int, config: TodBertLabelConfig) -> None:
        self.weight[known:] = 0


class ActsHead(LabelHead):
    """A multi-label classifier, with a sigmoid for each act."""

    def loss(self, vectors: Tensor, config: TodBertLabelConfig, labels: Tensor) -> Tensor:
        return binary_cross_entropy_with_logits(self.logits(vectors, config), labels.float())

    def init_new_labels(self, known: int, config: TodBertActsConfig) -> None:
        self.weight[known:], self.bias[known:] = 0, math.log(max(config.act_threshold, 1e-6)) - 2
