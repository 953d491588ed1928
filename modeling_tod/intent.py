"""Intent recognition."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

import torch
from torch import Tensor
from transformers.utils import can_return_tuple

from ..configuration.hub import EXAMPLES_FILE, HubOptions, find_file
from ..configuration.migrations import migrate_reads_history
from ..configuration.tasks import TodBertIntentConfig
from ..errors import UsageError
from ..inference.backend import Cache
from ..inference.intents.example_index import ExampleIndex
from ..inference.processors.intent import IntentProcessor
from ..tokenization.turns import pad_rows
from .backend import to_device
from .heads.labels import LabelHead, PrototypeHead, TodBertTaskOutput
from .labelled import LabelTask, TodBertLabelModel
from .layout import Layout
from .todbert import Batch


class IntentTask(LabelTask):
    processor: IntentProcessor
    processor_class, head_fields = IntentProcessor, ("labels", "head")

    def __init__(self, config: TodBertIntentConfig) -> None:
        super().__init__(config)
        self.head_class = PrototypeHead if config.head == "prototypes" else LabelHead
        self.tables = ("weight",) if config.head == "prototypes" else ()

    def load_files(self, name: str | os.PathLike[str], hub: HubOptions) -> None:
        if self.config.reads_history is None and self.config.labels:
            self.config.reads_history = migrate_reads_history(name, hub)
        if self.tables and (path := find_file(name, EXAMPLES_FILE, hub)):
            self.processor.examples = ExampleIndex.load(path)

    def save_files(self, folder: Path) -> None:
        if self.processor.examples:
            self.processor.examples.save(folder / EXAMPLES_FILE)


class TodBertForIntentRecognition(TodBertLabelModel):
    """Names the intent of a user turn. Answers `{"intent": ..., "score": ...}`, with the intent's probability."""

    config_class, task_class = TodBertIntentConfig, IntentTask
    auto_classes: ClassVar = {
        "AutoModel": "TodBertForIntentRecognition",
        "AutoModelForSequenceClassification": "TodBertForIntentRecognition",
    }

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        labels: Tensor | None = None,
        turn_mask: Tensor | None = None,
        cache: Cache | None = None,
        layout: Layout | None = None,
        inputs_embeds: None = None,
        output_hidden_states: bool | None = None,
        output_attentions: bool | None = None,
        output_vectors: bool = False,
    ) -> TodBertTaskOutput:
        """Score the intents. `labels` [turns] holds indices in `config.labels`, or -100. `token_type_ids` are ignored.

        Prototypes also take `labels` [turns, labels], with 1 for an intent of the turn, 0 for a rival and -100 for
        neither, and under `output_vectors` give each turn's `vectors`.

        A row without markers, as `tokenizer(text)` and the `text-classification` pipeline make it, is a user's turn.
        """
        if layout is None and turn_mask is None:
            input_ids, attention_mask = self._add_markers(input_ids, attention_mask)
        stock = (inputs_embeds, output_hidden_states, output_attentions)
        outputs = super().forward(input_ids, attention_mask, labels, turn_mask, cache, layout, *stock, return_dict=True)
        return TodBertTaskOutput(
            **{name: each for name, each in outputs.items() if output_vectors or name != "vectors"}
        )

    def run_tasks(self, batches: Mapping[str, Batch], cache: Cache | None) -> Mapping[str, Batch]:
        batch = to_device(batches["intent"], self.device)
        return {"intent": self(**batch, cache=cache, output_vectors=True, return_dict=True)}

    @torch.compiler.disable
    def _add_markers(self, ids: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor | None]:
        """Rewrite `[CLS] text [SEP]` as `[CLS] [SYS] [USR] text`. A long text keeps both ends, as in `answer`."""
        config, real = self.config, torch.ones_like(ids) if mask is None else mask
        markers = [config.sys_token_id, config.usr_token_id]
        rows = [row[kept != 0].tolist() for row, kept in zip(ids, real, strict=True)]
        plain = [row for row in rows if len(row) > 1 and row[1] not in markers]
        if None in markers or not plain:
            return ids, mask
        for row in plain:
            if set(markers) & set(row):
                raise UsageError(
                    'A text holds "[USR]" or "[SYS]", which `tokenizer(text)` reads as the start of a turn. Use the '
                    "dialogue-intent pipeline or `tokenizer.encode_dialogue`, which keep it as text."
                )
            row[1:], middle = [*markers, *row[1:-1]], 2 + config.window // 2
            del row[middle : middle + max(len(row) - config.window, 0)]
        new_ids, new_mask = (torch.from_numpy(each).to(ids.device) for each in pad_rows(rows))
        return new_ids, new_mask
