"""Apply `migrate_reads_history` wherever an intent checkpoint is opened."""

import os
from pathlib import Path
from typing import Self

from transformers import PreTrainedModel
from transformers.utils import cached_file

from ..configuration.migrations import CARD_FILE, migrate_reads_history
from ..tokenization.todbert import TodBertTokenizer
from .backbones.checkpoints import HUB_OPTIONS, IF_PRESENT, Options, Settings, read_config


class MigratesIntents(PreTrainedModel):
    """Mixin that sets `reads_history` from the checkpoint's card, unless the config or the caller has set it."""

    @classmethod
    def from_pretrained(
        cls, pretrained_model_name_or_path: str | os.PathLike[str] | None, *args: object, **kwargs: object
    ) -> Self:
        hub = {name: kwargs[name] for name in HUB_OPTIONS if kwargs.get(name) is not None}
        loaded = super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)
        if pretrained_model_name_or_path is not None:
            (loaded[0] if isinstance(loaded, tuple) else loaded)._migrate(os.fspath(pretrained_model_name_or_path), hub)
        return loaded

    def _start_head(self, name: str, settings: Settings, tokenizer: TodBertTokenizer, hub: Options) -> None:
        super()._start_head(name, settings, tokenizer, hub)
        if settings["model_type"] == self.config.model_type and self.config.labels:
            self._migrate(name, hub)

    def _migrate(self, name: str, hub: Options) -> None:
        if self.config.reads_history is None and (card := cached_file(name, CARD_FILE, **IF_PRESENT, **hub)):
            self.config.reads_history = migrate_reads_history(read_config(name, (), **hub), Path(card))
