"""Intent recognition."""

from collections.abc import Sequence
from numbers import Real
from typing import ClassVar

import torch
from torch import Tensor, nn
from transformers import initialization as init
from transformers.utils import can_return_tuple

from ..configuration.tasks import TodBertIntentConfig
from ..errors import UsageError
from ..tokenization.turns import pad_rows
from ..tokenization.windows import Window
from .answers import Answer, Reading
from .backbones.turn_cache import TurnCache
from .heads.labels import LabelHead, PrototypeHead, with_threshold
from .labelled import TodBertLabelModel
from .layout import Layout
from .task import TodBertTaskOutput


class TodBertForIntentRecognition(TodBertLabelModel):
    """Names the intent of a user turn. Answers `{"intent": ..., "score": ...}`, with the intent's probability."""

    config_class = TodBertIntentConfig
    auto_classes: ClassVar = {
        "AutoModel": "TodBertForIntentRecognition",
        "AutoModelForSequenceClassification": "TodBertForIntentRecognition",
    }
    head_fields = ("labels", "head")

    def _new_head(self) -> LabelHead:
        return (LabelHead if self.config.head == "linear" else PrototypeHead)(self.config)

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, PrototypeHead):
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
        layout: Layout | None = None,
        inputs_embeds: None = None,
        output_hidden_states: bool | None = None,
        output_attentions: bool | None = None,
    ) -> TodBertTaskOutput:
        """`labels` [turns] holds each intent's place in `config.labels`, or -100. `token_type_ids` are not read.

        A row without markers, as `tokenizer(text)` and the `text-classification` pipeline make it, is read as a user's
        turn.
        """
        if layout is None and turn_mask is None:
            input_ids, attention_mask = self._with_markers(input_ids, attention_mask)
        stock = (inputs_embeds, output_hidden_states, output_attentions)
        return super().forward(input_ids, attention_mask, labels, turn_mask, cache, layout, *stock, return_dict=True)

    @torch.compiler.disable
    def _with_markers(self, ids: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor | None]:
        """`[CLS] text [SEP]` -> `[CLS] [SYS] [USR] text`, cut as `encode_dialogue` cuts it."""
        config, real = self.config, torch.ones_like(ids) if mask is None else mask
        markers, rows = (
            [config.sys_token_id, config.usr_token_id],
            [row[kept != 0].tolist() for row, kept in zip(ids, real, strict=True)],
        )
        plain = [row for row in rows if len(row) > 1 and row[1] not in markers]
        if None in markers or not plain:
            return ids, mask
        for row in plain:
            if set(markers) & set(row):
                raise UsageError(
                    'A text holds "[USR]" or "[SYS]", which `tokenizer(text)` reads as the start of a turn. Use the '
                    "dialogue-intent pipeline or `tokenizer.encode_dialogue`, which keep it as text."
                )
            row[1:] = [*markers, *row[max(len(row) + 2 - config.window, 1) : -1]]
        new_ids, new_mask = (torch.from_numpy(each).to(ids.device) for each in pad_rows(rows))
        return new_ids, new_mask

    def read(
        self, outputs: TodBertTaskOutput, windows: Sequence[Window], oos_threshold: object = None, **_: object
    ) -> list[Reading]:
        logits, config = outputs["logits"], self.config
        if oos_threshold is not None:
            if (
                config.head != "prototypes"
                or not isinstance(oos_threshold, Real)
                or not -1 <= float(oos_threshold) <= 1
            ):
                raise UsageError(f'oos_threshold is a cosine, -1 to 1, for head="prototypes". It is {oos_threshold}.')
            logits = with_threshold(logits * config.temperature, config, float(oos_threshold))
        scores, indices = (part.tolist() for part in logits.softmax(-1).max(-1))
        return [{"intent": self.labels[index], "score": score} for index, score in zip(indices, scores, strict=True)]

    def no_answer(self) -> Answer:
        return {"intent": None, "score": 0.0}
