"""Dialogue state tracking."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar, cast

import torch
from torch import Tensor, nn
from transformers.utils import can_return_tuple

from ..configuration.dst import TodBertDSTConfig
from ..configuration.ontology import Ontology
from ..dialogue import Json, in_words
from ..errors import UsageError
from ..inference.backend import Cache
from ..inference.processors.state import StateProcessor
from .backend import replace_tensors
from .heads.attention_tracker import AttentionTrackerHead
from .heads.carryover import TodBertDSTOutput, slots_in_loss
from .heads.state import CosineHead, SchemaHead, TrackerHead
from .kernels.packing import tensor_arguments
from .layout import Layout
from .task import Task, TodBertTaskModel
from .todbert import Batch

if TYPE_CHECKING:
    from ..tokenization.todbert import TodBertTokenizer


class StateTask(Task):
    processor_class = StateProcessor
    processor: StateProcessor

    def __init__(self, config: TodBertDSTConfig) -> None:
        super().__init__(config)
        own_fields = {"tracker": ("scorer", "ontology"), "cosine": ("ontology",)}.get(config.head, ())
        self.head_fields = ("head", "max_value_length", *own_fields)
        self.inputs = {"tracker": ("spans",), "schema": ("spans", "asked")}.get(config.head, ())
        self.tables = () if config.head == "schema" else ("value_vectors", "value_rows", "value_of")

    def build_head(self) -> nn.Module:
        if self.processor.reads_schemas:
            return SchemaHead(self.config)
        tracker = AttentionTrackerHead if self.config.scorer == "attention" else TrackerHead
        tables = self.processor.mentions.tables(self.processor.ontology)
        return (tracker if self.processor.is_tracker else CosineHead)(self.config, tables)

    def plan(self, batch: Batch, as_padded: bool = False) -> Layout:
        layout = super().plan(batch, as_padded)
        if self.processor.is_tracker and (labels := batch.get("labels")) is not None:
            written = slots_in_loss(labels, batch.get("previous_labels", 0 * labels))
            layout["write_pairs"] = written[:, batch.get("slot_numbers", slice(None))].nonzero().T.contiguous()
        return layout

    def clear_caches(self) -> None:
        self.processor.encoded_schemas = {}

    def start_head(self, model: TodBertTaskModel, tokenizer: TodBertTokenizer, settings: Mapping[str, Json]) -> None:
        config = self.config
        own, other = ("schema", "ontology") if self.processor.reads_schemas else ("ontology", "schema")
        if getattr(config, other) and getattr(config, other) != settings.get(other):
            raise UsageError(
                f'head="{config.head}" takes its slots as {own}, not as {other}. Only head="schema" reads a schema.'
            )
        if config.scorer == settings.get("scorer") == "attention":  # inherited from the old head
            config.scorer = "spans"
            self.processor = StateProcessor(config)
            model.head = self.build_head().apply(model._init_weights)
        if config.head == "tracker" and config.scorer == "attention":
            raise UsageError('scorer="attention" is only for opening older trackers. Leave scorer out.')
        setattr(config, other, None)
        if ontology := config.ontology:  # its values need their vectors
            self.processor.set_ontology({})
            self.add_values(model, tokenizer, ontology, new_slots=True)

    @torch.no_grad()
    def add_values(
        self, model: TodBertTaskModel, tokenizer: TodBertTokenizer, values: Mapping[str, Json], new_slots: bool
    ) -> None:
        """Add values, and give each new slot its rows in the weights whose names start with `slot_`."""
        known, predictor, head = self.processor.ontology.slots, model.predictor(tokenizer), model.heads["dst"]
        self.processor.add_values(values, predictor, new_slots)
        if (slots := self.processor.ontology.slots) == known or self.processor.reads_schemas:
            return
        fresh = self.build_head().apply(model._init_weights).to(head.get_buffer("value_vectors")).state_dict()
        if self.processor.is_tracker:
            names = torch.from_numpy(predictor.embed_texts([in_words(slot) for slot in slots]))
            fresh["slot_vectors"].copy_((names - names.mean(1, True)) / names.std(1, correction=0, keepdim=True))
        grown = {name: each for name, each in fresh.items() if name.startswith("slot_")}
        for name, each in grown.items():
            each[[slots.index(slot) for slot in known]] = getattr(head, name)[: len(known)]
        replace_tensors(head, grown)


class TodBertForDST(TodBertTaskModel):
    """Tracks each slot's value. Answers `{"state": {...}}`, without the slots that are unset.

    `answer` takes `details=True`, which adds `"slots"`, and with the schema head a `schema` to track.
    """

    config_class, task_class = TodBertDSTConfig, StateTask
    auto_classes: ClassVar = {"AutoModel": "TodBertForDST"}

    @property
    def ontology(self) -> Ontology:
        return cast(StateTask, self.task("dst")).processor.ontology

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        turn_mask: Tensor | None = None,
        labels: Tensor | None = None,
        previous_labels: Tensor | None = None,
        spans: Tensor | None = None,
        cache: Cache | None = None,
        layout: Layout | None = None,
        **schema: Tensor,
    ) -> TodBertDSTOutput:
        """Score the values of every slot. A Trainer's `collate` builds the arguments from text.

        Args:
            labels: [turns, slots], the index of each slot's value in `model.ontology`, or -100.
            previous_labels: For a tracker, the same for the user turn before. By default every slot was unset.
            spans: For a tracker, [batch, length, max_value_length] from `Mentions`.
            schema: For the schema head, the slots to track and what each turn says of their services.
        """
        if not self.ontology.slots and self.config.head != "schema":
            raise UsageError("The model has no slots. Train it, or give its config an ontology.")
        return self.forward_task(tensor_arguments(locals()) | schema, cache, layout)
