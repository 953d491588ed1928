"""What the tasks with a list of labels share."""

from collections.abc import Iterable

import torch
from torch import Tensor
from transformers.utils import can_return_tuple

from ..configuration.tasks import TodBertLabelConfig
from ..errors import UsageError
from ..tokenization.todbert import TodBertTokenizer
from .backbones.checkpoints import Settings
from .backbones.encoder import Inputs
from .backbones.turn_cache import TurnCache
from .heads.labels import LabelHead
from .layout import Layout
from .task import TodBertTaskModel, TodBertTaskOutput
from .todbert import TodBertModel, given


class TodBertLabelModel(TodBertTaskModel):
    """A task whose head is one row of weights for each of `config.labels`."""

    head: LabelHead

    def __init__(self, config: TodBertLabelConfig, encoder: TodBertModel | None = None) -> None:
        super().__init__(config, encoder)
        self.head = self._new_head()
        self.post_init()

    def _new_head(self) -> LabelHead:
        return LabelHead(self.config)

    def _start_new_head(self, tokenizer: TodBertTokenizer, settings: Settings) -> None:
        if self.config.labels and self.config.labels == settings.get("labels"):  # they went with the old head
            self.config.labels = None
            self.head = self._new_head()
            self.head.apply(self._init_weights)

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        turn_mask: Tensor | None = None,
        cache: TurnCache | None = None,
        layout: Layout | None = None,
        inputs_embeds: None = None,
        output_hidden_states: bool | None = None,
        output_attentions: bool | None = None,
    ) -> TodBertTaskOutput:
        """`labels` has a row for each answered turn, in the form that the head's loss takes."""
        if inputs_embeds is not None:
            raise UsageError("This model finds turns by their markers, so it takes input_ids only.")
        wanted = self.bert.wanted(output_hidden_states, output_attentions) if cache is None else {}
        if layout is None or wanted:
            batch = given(input_ids=input_ids, attention_mask=attention_mask, turn_mask=turn_mask)
            layout = self.layout_of(batch, as_padded=bool(wanted))
        states, inner = self.bert.encode(Inputs(input_ids), layout, cache, **wanted)
        loss, logits = self.head(states, layout, self.config, labels)
        return TodBertTaskOutput(loss=loss, logits=logits, **inner)

    @property
    def labels(self) -> list[str]:
        if not self.config.labels:
            raise UsageError("The model has no labels. Train it, or list them in its config's `labels`.")
        return self.config.labels

    @torch.no_grad()
    def add_labels(self, labels: Iterable[str]) -> None:
        """Put the labels that are new after the known ones, sorted. They are no answer until training teaches them."""
        known, old = self.config.labels or [], self.head
        if new := sorted(set(labels) - set(known)):
            self.config.labels = [*known, *new]
            self.config.check()
            self.head = self._new_head().to(old.weight)
            self.head.apply(self._init_weights)
            if known:
                for grown, kept in zip(self.head.parameters(), old.parameters(), strict=True):
                    grown[: len(kept)] = kept
                self.head.silence(len(known), self.config)
