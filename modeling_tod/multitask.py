"""One encoder under the heads of several tasks."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, cast

import torch
from torch import Tensor, nn
from transformers.utils import ModelOutput, can_return_tuple

from ..configuration.multitask import TodBertMultiTaskConfig, check_head_names
from ..errors import UsageError
from ..inference.backend import Arrays, Cache
from ..inference.shared_rows import fewest_rows, unpadded_rows
from ..tokenization.turns import pad_rows
from .acts import TodBertForDialogueActs
from .backbones.encoder import Inputs
from .backend import to_device, to_tensors
from .dst import TodBertForDST
from .entities import TodBertForEntities
from .intent import TodBertForIntentRecognition
from .layout import Layout, plan
from .response import TodBertForResponseSelection
from .task import TodBertTaskModel
from .todbert import Batch

if TYPE_CHECKING:
    from ..tokenization.todbert import TodBertTokenizer

_MODELS: dict[str, type[TodBertTaskModel]] = {
    "intent": TodBertForIntentRecognition,
    "entities": TodBertForEntities,
    "dst": TodBertForDST,
    "acts": TodBertForDialogueActs,
    "response": TodBertForResponseSelection,
}


@dataclass
class TodBertMultiTaskOutput(ModelOutput):
    """Under each job's name, what a model for that job alone gives. `loss` is the weighted sum of their losses."""

    loss: Tensor | None = None
    intent: ModelOutput | None = None
    entities: ModelOutput | None = None
    dst: ModelOutput | None = None
    acts: ModelOutput | None = None
    response: ModelOutput | None = None
    intent_loss: Tensor | None = None
    entities_loss: Tensor | None = None
    dst_loss: Tensor | None = None
    acts_loss: Tensor | None = None
    response_loss: Tensor | None = None


class TodBertForMultiTask(TodBertTaskModel):
    """Answers with the keys of every head that it has, from one pass of the encoder.

    Each key holds its head's latest answer. With `every_turn`, a turn has only the keys of the heads that answer it.
    """

    config_class = TodBertMultiTaskConfig
    auto_classes: ClassVar = {"AutoModel": "TodBertForMultiTask"}

    def _build_heads(self) -> None:
        self.head = nn.ModuleDict()
        for job in self.config.heads or {}:
            self._add_task(job)

    def _add_task(self, job: str) -> nn.Module:
        tasks = self.tasks | {job: _MODELS[job].task_class(self.config.head_config(job))}
        self.tasks = {name: tasks[name] for name in _MODELS if name in tasks}
        self.head.add_module(job, nn.ModuleDict({"head": tasks[job].build_head()}))  # checkpoints name it head.JOB.head
        return self.head.get_submodule(job)

    def add_heads(self, tokenizer: TodBertTokenizer, jobs: Iterable[str]) -> None:
        """Give the model an untrained head for each of these jobs that it lacks."""
        check_head_names(jobs := list(jobs), "jobs")
        for job in (job for job in jobs if job not in self.tasks):
            self._add_task(job).apply(self._init_weights).to(self.device, self.dtype).train(self.training)
            self.config.heads = {**(self.config.heads or {}), job: {}}
            self.tasks[job].start_head(self, tokenizer, {})

    @property
    def heads(self) -> dict[str, nn.Module]:
        return {job: self.head.get_submodule(f"{job}.head") for job in self.tasks}

    def part(self, job: str) -> TodBertTaskModel:
        """Return a whole model for one job, which shares this model's encoder and that head."""
        task = self.task(job)
        with torch.device("meta"):
            part = _MODELS[job](task.config)
        part.bert, part.head, part.tasks, part.training = self.bert, self.heads[job], {job: task}, self.training
        part.rules, part.name_or_path, part.config.name_or_path = self.rules, self.name_or_path, self.name_or_path
        return part

    @property
    def loss_weights(self) -> dict[str, float]:  # type: ignore[override]
        return {f"{job}_loss": (self.config.head_weights or {}).get(job, 1.0) for job in _MODELS}

    def plan_layout(self, batch: Batch, as_padded: bool = False) -> Layout:
        return plan(self.config, batch["input_ids"], batch.get("attention_mask"))

    def join_batches(self, batches: Mapping[str, Batch], is_answering: bool = False) -> dict[str, Tensor]:
        """Build the arguments of `forward` from each head's own batch. Text that they share is encoded once.

        With `is_answering` the batches have no labels, so those with the same turns also share their layout.
        """
        rows = {job: unpadded_rows(cast(Arrays, batch)) for job, batch in batches.items()}
        shared, holders = fewest_rows(self.config, rows)
        inputs = dict(zip(("input_ids", "attention_mask"), pad_rows(shared), strict=True))
        lengths, parts, layouts = inputs["attention_mask"].sum(1), {}, dict[object, Layout]()
        planned: dict[str, Layout] = {}
        for job, batch in batches.items():
            pairs = zip((lengths.cumsum() - lengths)[holders[job]], rows[job], strict=True)
            tokens = torch.cat([torch.arange(start, start + len(row)) for start, row in pairs])
            if is_answering and (key := (*rows[job], batch["turn_mask"].numpy().tobytes())) not in layouts:
                layouts[key] = plan(self.config, batch["input_ids"], batch["attention_mask"], batch["turn_mask"])
            layout = layouts[key] if is_answering else self.task(job).plan(batch)
            parts[job] = {**batch, "layout": {**layout, "shared_tokens": tokens}}
            if is_answering and rows[job] == shared:
                planned = {"layout": layout}
        return cast(dict[str, Tensor], {**to_tensors(inputs), "parts": parts, **planned})

    def run_tasks(self, batches: Mapping[str, Batch], cache: Cache | None) -> Mapping[str, Batch]:
        return self(
            **to_device(self.join_batches(batches, is_answering=True), self.device), cache=cache, return_dict=True
        )

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        parts: Mapping[str, Batch] | None = None,
        cache: Cache | None = None,
        layout: Layout | None = None,
    ) -> TodBertMultiTaskOutput:
        """Run each head in `parts` on its own batch. A Trainer's `collate` builds these arguments."""
        if parts is None:
            raise UsageError("Each head reads more than the text's ids. Call model.answer(tokenizer, dialogues).")
        layout = plan(self.config, input_ids, attention_mask) if layout is None else layout
        (states, _), outputs = self.bert.encode(Inputs(input_ids), layout, cache), {}
        for job, batch in parts.items():
            own = cast(Layout, batch["layout"])
            outputs[job] = self.run_head(job, states.index_select(0, own["shared_tokens"]), own, batch)
        losses = {f"{job}_loss": each["loss"] for job, each in outputs.items() if "loss" in each}
        terms = [self.loss_weights[name] * value for name, value in losses.items()]
        return TodBertMultiTaskOutput(torch.stack(terms).sum() if terms else None, **outputs, **losses)
