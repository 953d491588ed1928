"""What the tasks with a list of labels share."""

from collections.abc import Iterable
from typing import Any, ClassVar

import torch
from torch import nn

from ..errors import UsageError
from .task import TodBertTaskModel


class TodBertLabelModel(TodBertTaskModel):
    """A task whose head is one row of weights for each of `config.labels`."""

    head_fields: ClassVar[tuple[str, ...]] = ("labels",)

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self.head = self._new_head()
        self.post_init()

    def _new_head(self) -> nn.Linear:
        return nn.Linear(self.config.hidden_size, len(self.config.labels or [None]))

    def _start_new_head(self, tokenizer: Any, settings: dict[str, Any]) -> None:
        if self.config.labels and self.config.labels == settings.get("labels"):  # they went with the old head
            self.config.labels = None
            self.head = self._new_head()
            self._init_weights(self.head)

    @property
    def labels(self) -> list[str]:
        if not self.config.labels:
            raise UsageError("The model has no labels. Train it, or give its config some.")
        return self.config.labels

    @torch.no_grad()
    def add_labels(self, labels: Iterable[str]) -> None:
        """Put the labels that are new after the known ones, sorted, with untrained weights."""
        known, old = self.config.labels or [], self.head
        if new := sorted(set(labels) - set(known)):
            self.config.labels = [*known, *new]
            self.config.check()
            self.head = self._new_head().to(old.weight)
            self._init_weights(self.head)
            for grown, kept in zip(self.head.parameters(), old.parameters(), strict=True):
                grown[: len(known)] = kept[: len(known)]
