"""Recipes: a backbone, config fields and training arguments under one name. `recipes.yaml` holds them."""

from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

import yaml

from ..dialogue import Json
from ..errors import UsageError
from ..jobs import JOBS

Settings = dict[str, Json]
_FROM_BACKBONE = ("pooling", "user_prompt", "assistant_prompt", "dense_layers")  # what `follow_backbone` can set


class RecipeArguments(TypedDict, total=False):
    learning_rate: float
    head_learning_rate: float
    muon_factor: float
    warmup_steps: float
    num_train_epochs: float
    early_stopping_patience: int
    eval_strategy: str
    per_device_train_batch_size: int
    batch_size_range: list[int]
    fit_machine: bool
    freeze_embeddings: bool
    frozen_layers: int
    frozen_layer_share: float
    min_steps: int
    min_multi_intent_steps: int
    swap_probability: float
    invent_probability: float
    typo_probability: float
    learn_from_label_names: bool
    mlm_probability: float
    tune_act_thresholds: bool
    head_learning_rates: dict[str, float]


@dataclass(frozen=True)
class Recipe:
    """Pass `backbone` and `config` to `from_backbone`, and `arguments` to the job's training arguments.

    `generation` updates the model's `generation_config`. Without a backbone, the model starts from scratch.
    `machine` holds the training arguments that fit a run to the hardware. `arguments` holds them too, except in
    PersonaSparse's recipes, whose `arguments` are all ones that stock `TrainingArguments` takes.
    """

    backbone: str | None
    config: Settings = field(default_factory=dict)
    arguments: RecipeArguments = field(default_factory=RecipeArguments)
    generation: Settings = field(default_factory=dict)
    machine: RecipeArguments = field(default_factory=RecipeArguments)


def get_recipe(job: str, name: str = "fast") -> Recipe:
    """Return a job's default settings: its `backbone`, and the `config` and training `arguments` that go with it.

    Args:
        job: `"pretrain"`, or a job of `todkit train`, such as `"intent"`.
        name: `"fast"` is what measured best for its cost, and suits a laptop. `"paper"` is the published method.
            For `"persona"`, `"routed"` is the paper's routing in a form that trains from a stock backbone.
    """
    table = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
    table = dict.fromkeys(JOBS, table.pop("task")) | table
    if name not in table.get(job, ()):
        recipes = ", ".join(table.get(job, ("paper", "fast")))
        raise UsageError(f"There is no recipe {name!r} for {job!r}. Jobs: {', '.join(table)}. Recipes: {recipes}.")
    recipe = Recipe(**deepcopy(table[job][name]))
    if sizes := recipe.arguments.pop("batch_size_range", None):
        recipe.arguments["per_device_train_batch_size"] = sizes[0]
        recipe.machine.update({"batch_size_range": sizes, "fit_machine": True})
        if job not in ("persona", "lm", "lm-from-scratch"):
            recipe.arguments.update(recipe.machine)
    if name != "fast" and recipe.backbone:
        others = [each for own in table[job].values() for each in own.get("config", {})]
        for each in (*others, *(_FROM_BACKBONE if "follow_backbone" in others else ())):
            recipe.config.setdefault(each, getattr(JOBS[job].config(), each))
    return recipe
