"""Intent recognition."""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from transformers import initialization as init
from transformers.utils import can_return_tuple

from ..configuration.tasks import TodBertIntentConfig
from ..errors import UsageError
from ..tokenization.todbert import TodBertTokenizer
from ..tokenization.turns import pad_rows
from ..tokenization.windows import Window
from .answers import Answer, RankedIntent, Reading
from .backbones.turn_cache import TurnCache
from .heads.labels import LabelHead, PrototypeHead, with_threshold
from .intent_migration import MigratesIntents
from .labelled import TodBertLabelModel
from .layout import Layout
from .task import TodBertTaskOutput


def says_nothing(text: str) -> bool:
    """Whether a text has no letter or digit. An English backbone reads every emoji as one unknown token."""
    return not any(map(str.isalnum, text))


class TodBertForIntentRecognition(MigratesIntents, TodBertLabelModel):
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

    def add_intents(self, tokenizer: TodBertTokenizer, examples: Mapping[str, Sequence[str]]) -> None:
        """Add intents without training, as in `{"lost_key": ["I lost my key"]}`. They can be answers at once."""
        if self.config.head != "prototypes" or not hasattr(self, "head"):
            raise UsageError('add_intents needs a checkpoint with head="prototypes", as the fast recipe trains it.')
        for name, texts in examples.items() if isinstance(examples, Mapping) else [(None, None)]:
            listed = texts if isinstance(texts, list | tuple) else ()
            if not listed or not all(isinstance(text, str) and text.strip() for text in (name, *listed)):
                raise UsageError('Give each new intent a name and a list of texts: {"lost_key": ["I lost my key"]}.')
            if name in self.labels:
                raise UsageError(f"The model has the intent {name!r}. To change it, train further on more examples.")
        vectors = {name: self.prototype(tokenizer, texts) for name, texts in examples.items()}
        self.add_labels(vectors)
        for name, vector in vectors.items():
            self.head.weight.data[self.labels.index(name)] = vector

    def prototype(self, tokenizer: TodBertTokenizer, texts: Sequence[str]) -> Tensor:
        """The direction of the texts' mean vector."""
        return normalize(self.unit_vectors(tokenizer, texts).mean(0), dim=0)

    def unit_vectors(self, tokenizer: TodBertTokenizer, texts: Sequence[str]) -> Tensor:
        return torch.cat([normalize(batch) for batch in self.embed_texts(tokenizer, texts)])

    def read(
        self,
        outputs: TodBertTaskOutput,
        windows: Sequence[Window],
        oos_threshold: object = None,
        top_k: object = None,
        **_: object,
    ) -> list[Reading]:
        logits, config = outputs["logits"], self.config
        if config.refuse_gibberish and config.head == "prototypes":
            turns = (turn for window in windows for turn in window.turns if turn.index in window.answered)
            is_blank = logits.new_tensor([[says_nothing(turn.text)] for turn in turns])
            # An empty text can lie near "yes", and must never confirm anything.
            is_intent = logits.new_tensor([label != config.oos_label for label in self.labels])
            logits = logits.where(is_blank * is_intent == 0, -0.99 / config.temperature)
        if oos_threshold is not None:
            if (
                config.head != "prototypes"
                or not isinstance(oos_threshold, Real)
                or not -1 <= float(oos_threshold) <= 1
            ):
                raise UsageError(
                    'oos_threshold is a cosine from -1 to 1, and only a model with head="prototypes" takes it. '
                    f"It is {oos_threshold}, and this model's head is {config.head!r}."
                )
            logits = with_threshold(logits * config.temperature, config, float(oos_threshold))
        if not isinstance(count := 1 if top_k is None else top_k, Integral) or int(count) < 1:
            raise UsageError(f"top_k must be a whole number above 0, not {top_k!r}.")
        best = (part[:, : int(count)].tolist() for part in logits.softmax(-1).sort(descending=True, stable=True))
        rankings = [
            [RankedIntent(intent=self.labels[index], score=score) for score, index in zip(*row, strict=True)]
            for row in zip(*best, strict=True)
        ]
        if top_k is None:
            return [Reading(**each[0]) for each in rankings]
        return [Reading(**each[0], ranking=each) for each in rankings]

    def no_answer(self) -> Answer:
        return {"intent": None, "score": 0.0}
