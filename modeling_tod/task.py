"""The base model of TOD-BERT's tasks: an encoder, and a head for each task that it holds."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self, cast

from torch import Tensor, nn
from transformers.utils import ModelOutput

from ..configuration.hub import (
    EXAMPLES_FILE,
    INDEX_FILE,
    RULES_FILE,
    HubOptions,
    find_file,
    hub_options_in,
)
from ..configuration.todbert import TodBertConfig
from ..dialogue import Json
from ..errors import UsageError
from ..inference.backend import Cache
from ..inference.entities.rules import EntityRules
from ..inference.predictor import Predictor
from ..inference.processors.base import Processor
from .backbones.encoder import Inputs
from .backend import to_device
from .kernels.packing import stack_padded
from .layout import Layout, plan
from .todbert import Batch, TodBertModel, TodBertPreTrainedModel

if TYPE_CHECKING:
    from ..inference.processors.entities import EntitiesProcessor
    from ..inference.processors.intent import IntentProcessor
    from ..inference.response_index import ResponseIndex
    from ..tokenization.todbert import TodBertTokenizer
    from .dst import StateTask
    from .response import ResponseTask


class Task:
    """One task of a model: its config and its processor, and how to build its head and lay out its batches.

    A head is called as `head(states, layout, config, batch)`, and returns a `ModelOutput`.
    """

    processor_class: ClassVar[type[Processor]]
    head_fields: tuple[str, ...] = ()  # config fields that give the head's weights their meaning
    inputs: tuple[str, ...] = ()  # what the head needs in a batch besides token ids
    tables: tuple[str, ...] = ()  # the head's tensors that can change without training, which an export takes as inputs

    def __init__(self, config: TodBertConfig) -> None:
        self.config, self.processor = config, self.processor_class(config)

    def build_head(self) -> nn.Module:
        raise NotImplementedError

    def plan(self, batch: Batch, as_padded: bool = False) -> Layout:
        """Plan a batch's layout. The last layer computes only the pooled tokens, unless the head has `inputs`."""
        ids = batch["input_ids"]
        read_mask = None if self.inputs else 0 * ids
        return plan(self.config, ids, batch.get("attention_mask"), batch.get("turn_mask"), read_mask, as_padded)

    def start_head(self, model: TodBertTaskModel, tokenizer: TodBertTokenizer, settings: Mapping[str, Json]) -> None:
        """Initialize a new head on the encoder of a checkpoint whose config.json is `settings`."""

    def load_files(self, name: str | os.PathLike[str], hub: HubOptions) -> None:
        """Read what a checkpoint holds for this task besides its config and weights."""

    def save_files(self, folder: Path) -> None:
        """Write what `load_files` reads."""

    def clear_caches(self) -> None:
        """Drop the encoder outputs that the processor has cached, as the weights may change."""


class TodBertTaskModel(TodBertPreTrainedModel):
    """The encoder, `bert`, under the `heads` of its `tasks`. A class for one task names it as `task_class`."""

    task_class: ClassVar[type[Task]]
    loss_weights: ClassVar = {"loss": 1.0}
    # An index must not outlive its weights.
    replaced_files = (*TodBertPreTrainedModel.replaced_files, INDEX_FILE, EXAMPLES_FILE, RULES_FILE)

    def __init__(self, config: TodBertConfig) -> None:
        super().__init__(config)
        self.bert, self.tasks = TodBertModel(config), dict[str, Task]()
        self.rules = EntityRules()  # its lookups, patterns and types
        self._build_heads()
        self.register_load_state_dict_post_hook(TodBertTaskModel._clear_caches)
        self.post_init()

    def _build_heads(self) -> None:
        task = self.task_class(self.config)
        self.tasks, self.head = {task.processor.name: task}, task.build_head()

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if init_own_weights := getattr(module, "init_own_weights", None):
            init_own_weights()

    @classmethod
    def from_pretrained(
        cls, pretrained_model_name_or_path: str | os.PathLike[str] | None, *args: object, **kwargs: object
    ) -> Self:
        hub = hub_options_in(kwargs)
        loaded = super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)
        if pretrained_model_name_or_path is not None:
            (loaded[0] if isinstance(loaded, tuple) else loaded).load_own_files(pretrained_model_name_or_path, hub)
        return loaded

    def load_own_files(self, name: str | os.PathLike[str], hub: HubOptions) -> None:
        for task in self.tasks.values():
            task.load_files(name, hub)
        if path := find_file(name, RULES_FILE, hub):
            self.rules = EntityRules.load(path)

    def save_own_files(self, folder: Path) -> None:
        super().save_own_files(folder)
        for task in self.tasks.values():
            task.save_files(folder)
        self.rules.save(folder / RULES_FILE)

    def predictor(self, tokenizer: TodBertTokenizer) -> Predictor:
        return replace(super().predictor(tokenizer), rules=self.rules)

    def _clear_caches(self, *_: object) -> None:
        for task in self.tasks.values():
            task.clear_caches()

    def train(self, mode: bool = True) -> Self:
        self._clear_caches()
        return super().train(mode)

    @property
    def heads(self) -> dict[str, nn.Module]:
        return dict.fromkeys(self.tasks, self.head)

    @property
    def processors(self) -> dict[str, Processor]:
        return {name: task.processor for name, task in self.tasks.items()}

    def task(self, name: str) -> Task:
        if name not in self.tasks:
            raise UsageError(f"This model has no {name} head. It has: {', '.join(self.tasks) or 'none yet'}.")
        return self.tasks[name]

    def plan_layout(self, batch: Batch, as_padded: bool = False) -> Layout:
        return next(iter(self.tasks.values())).plan(batch, as_padded)

    def run_head(self, name: str, states: Tensor, layout: Layout, batch: Batch) -> ModelOutput:
        if "schema_ids" in batch:  # in training, the encoder learns from the slots' descriptions too
            vectors = self.bert.embed(batch["schema_ids"], layout=cast(Layout, batch["schema_layout"]))
            batch = {**batch, "schema_vectors": vectors}
        return self.heads[name](states, self.bert.project(states, layout), self.tasks[name].config, batch)

    def run_tasks(self, batches: Mapping[str, Batch], cache: Cache | None) -> Mapping[str, Batch]:
        ((name, batch),) = batches.items()
        return {name: self(**to_device(batch, self.device), cache=cache, return_dict=True)}

    def forward_task(self, batch: Batch, cache: Cache | None, layout: Layout | None, **flags: bool) -> ModelOutput:
        """Run the encoder and the only head. `flags` ask for hidden states and attentions."""
        ((name, task),) = self.tasks.items()
        rows = [batch[side] for side in ("input_ids", "response_input_ids") if side in batch]
        if not rows or not batch.keys() >= set(task.inputs):
            needed = ", ".join(("input_ids", *task.inputs))
            raise UsageError(f"This model reads {needed}. For text, call model.answer(tokenizer, dialogues).")
        layout = task.plan(batch, as_padded=bool(flags)) if layout is None or flags else layout
        states, inner = self.bert.encode(Inputs(stack_padded(*rows) if rows[1:] else rows[0]), layout, cache, **flags)
        outputs = self.run_head(name, states, layout, batch)
        return type(outputs)(**outputs, **inner) if inner else outputs

    # Changes that need no training. Each needs the model to have that task.

    def add_intents(self, tokenizer: TodBertTokenizer, examples: Mapping[str, Sequence[str]]) -> None:
        """Add intents or more examples of known ones, as in `{"lost_key": ["I lost my key"]}`. They count at once."""
        cast("IntentProcessor", self.task("intent").processor).add_intents(examples, self.predictor(tokenizer))

    def add_synonyms(self, synonyms: Mapping[str, Mapping[str, str]]) -> None:
        """Give spellings a value, as in `{"city": {"NYC": "New York"}}`. Those under `"*"` hold for every kind."""
        cast("EntitiesProcessor", self.task("entities").processor).add_synonyms(synonyms)

    def add_values(self, tokenizer: TodBertTokenizer, values: Mapping[str, Json], new_slots: bool = False) -> None:
        """Add values to slots, as in `{"hotel-name": ["Rose Inn"]}`. They can be answers at once.

        A slot that the model lacks is refused unless `new_slots` is set. All but the schema head must be trained on it.
        """
        cast("StateTask", self.task("dst")).add_values(self, tokenizer, values, new_slots)

    def set_schema(self, schema: object) -> None:
        """Make these the slots that the schema head tracks when a call names none. They are saved with the model."""
        cast("StateTask", self.task("dst")).processor.set_schema(schema)

    @property
    def index(self) -> ResponseIndex | None:
        """The replies that serve when a call names none. They are saved and loaded with the model."""
        return cast("ResponseTask", self.task("response")).processor.index if "response" in self.tasks else None

    @index.setter
    def index(self, index: ResponseIndex | None) -> None:
        cast("ResponseTask", self.task("response")).processor.index = index

    def build_index(self, tokenizer: TodBertTokenizer, texts: Iterable[str], batch_size: int = 64) -> ResponseIndex:
        """Encode each distinct reply once."""
        processor = cast("ResponseTask", self.task("response")).processor
        return processor.build_index(texts, self.predictor(tokenizer), batch_size)
