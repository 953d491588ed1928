"""Intent recognition."""

from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize
from transformers import initialization as init
from transformers.utils import can_return_tuple

from ..configuration.tasks import TodBertIntentConfig
from ..errors import UsageError
from .backbones.turn_cache import TurnCache
from .kernels.token_loss import IGNORE
from .labelled import TodBertLabelModel
from .task import Answer, TodBertTaskOutput


class Prototypes(nn.Linear):
    """One vector for each intent. It is zero until the Trainer sets it from that intent's examples."""

    def forward(self, input: Tensor) -> Tensor:
        return normalize(input) @ normalize(self.weight).T


class TodBertForIntentRecognition(TodBertLabelModel):
    """Names the intent of a user turn. Answers `{"intent": ..., "score": ...}`, with the intent's probability."""

    config_class = TodBertIntentConfig
    auto_classes: ClassVar = {
        "AutoModel": "TodBertForIntentRecognition",
        "AutoModelForSequenceClassification": "TodBertForIntentRecognition",
    }
    head_fields = ("labels", "head")

    def _new_head(self) -> nn.Linear:
        if self.config.head == "linear":
            return super()._new_head()
        return Prototypes(self.config.hidden_size, len(self.config.labels or [None]), bias=False)

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, Prototypes):
            init.zeros_(module.weight)

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        labels: Tensor | None = None,
        turn_mask: Tensor | None = None,
        cache: TurnCache | None = None,
    ) -> TodBertTaskOutput:
        """`labels` [turns] holds each intent's place in `config.labels`, or -100. `token_type_ids` are not read.

        With prototypes, `logits` are cosines over the temperature, and the threshold takes the out-of-scope column.
        """
        config = self.config
        logits = trained = self.head(self._encode(input_ids, attention_mask, turn_mask, cache)).float()
        if config.head == "prototypes":
            is_oos = self._is_oos()
            threshold = config.oos_margin if config.oos_threshold is None else config.oos_threshold
            logits, trained = (
                logits.masked_fill(is_oos, level) / config.temperature for level in (threshold, config.oos_margin)
            )
        if labels is None:
            return TodBertTaskOutput(logits=logits)
        loss = cross_entropy(trained, labels, reduction="sum") / (labels != IGNORE).sum().clamp(min=1)
        return TodBertTaskOutput(loss=loss, logits=logits)

    def read(self, outputs: Any, windows: Sequence[Any], oos_threshold: float | None = None, **_: Any) -> list[Answer]:
        logits = outputs.logits
        if oos_threshold is not None:
            if self.config.head != "prototypes" or not -1 <= oos_threshold <= 1:
                raise UsageError(f'oos_threshold is a cosine, -1 to 1, for head="prototypes". It is {oos_threshold}.')
            logits = logits.masked_fill(self._is_oos(), oos_threshold / self.config.temperature)
        scores, indices = (part.tolist() for part in logits.softmax(-1).max(-1))
        return [{"intent": self.labels[index], "score": score} for index, score in zip(indices, scores, strict=True)]

    def _is_oos(self) -> Tensor:
        return torch.tensor([label == self.config.oos_label for label in self.labels], device=self.device)

    def no_answer(self) -> Answer:
        return {"intent": None, "score": 0.0}
