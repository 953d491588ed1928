"""Recipes: a backbone, config fields and training arguments under one name."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from transformers import PreTrainedConfig

from ..configuration.persona import PersonaSparseConfig
from ..configuration.tasks import TodBertActsConfig, TodBertDSTConfig, TodBertIntentConfig, TodBertResponseConfig
from ..configuration.todbert import TodBertConfig
from ..dialogue import Json
from ..errors import UsageError
from ..jobs import JOBS

Settings = dict[str, Json]


@dataclass(frozen=True)
class Recipe:
    """Pass `backbone` and `config` to `from_backbone`, and `arguments` to the job's training arguments.

    `generation` updates the model's `generation_config`. Without a backbone, the model starts from scratch.
    """

    backbone: str | None
    config: Settings = field(default_factory=dict)
    arguments: dict[str, Any] = field(default_factory=dict)  # spread into typed keywords, which no union would fit
    generation: Settings = field(default_factory=dict)


def _defaults(config_class: type[PreTrainedConfig], names: Iterable[str]) -> Settings:
    """The paper's values of these fields, spelt out so that they hold for a backbone that another recipe trained."""
    return {name: getattr(config_class, name) for name in names}


_FAST_PRETRAINING: Settings = {
    "mlm_weight": 1.0,
    "rcl_weight": 1.0,
    "turn_causal": False,
    "pooling": "last_turn",
    "similarity": "cosine",
    "temperature": 0.05,
    "symmetric_loss": True,
    "mask_equal_responses": True,
    "max_context_length": 64,
    "hidden_dropout_prob": 0.0,
    "attention_probs_dropout_prob": 0.0,
}
_FAST_PERSONA: Settings = {
    "routing": "joint",
    "persona_gain": 1.5,
    "persona_layer_share": 0.5,
    "label_alpha_share": 0.5,
    "lm_weight": 0.0,
    "predictor_weight": 0.5,
    "fixed_alpha": None,
    "attribute_embeddings": True,
    "resid_pdrop": 0.0,
    "embd_pdrop": 0.0,
    "attn_pdrop": 0.0,
}
_GPT2 = "distilbert/distilgpt2"
_NO_REPEATS = {"no_repeat_ngram_size": 3, "min_new_tokens": 1}
_QUICK_WARMUP = {"warmup_steps": 0.03}

_BERT, _MINILM = "google-bert/bert-base-uncased", "sentence-transformers/all-MiniLM-L6-v2"
_FAST_TASK: Settings = {
    "turn_causal": True,
    "pooling": "last_turn",
    "temperature": 0.05,
    "max_context_length": 512,
    "hidden_dropout_prob": 0.0,
    "attention_probs_dropout_prob": 0.0,
}
_FAST_TUNING = {"learning_rate": 2e-4, "head_learning_rate": 1e-3, "freeze_embeddings": True, "warmup_steps": 0.05}


def task_recipes(
    config_class: type[PreTrainedConfig], config: Mapping[str, Json], arguments: Mapping[str, Json], **both: Json
) -> dict[str, Recipe]:
    """A task's recipes, from what `fast` changes. The config fields in `both` hold for the two."""
    config = {**_FAST_TASK, **config}
    return {
        "paper": Recipe(_BERT, _defaults(config_class, config) | both, {"early_stopping_patience": 3}),
        "fast": Recipe(_MINILM, {**config, **both}, {**_FAST_TUNING, **arguments}),
    }


_FAST_INTENT = {
    "learning_rate": 1e-4,
    "per_device_train_batch_size": 32,
    "num_train_epochs": 3,
    "learn_from_label_names": True,
}
_FAST_TRACKING = {"per_device_train_batch_size": 2, "num_train_epochs": 6, "frozen_layers": 2}
_FAST_ACTS = {"per_device_train_batch_size": 2, "num_train_epochs": 3, "frozen_layers": 2, "head_learning_rate": 3e-2}
_FAST_RANKING = {name: value for name, value in _FAST_PRETRAINING.items() if not name.endswith("_weight")}
_FAST_RESPONSE = {"per_device_train_batch_size": 48, "num_train_epochs": 1, "frozen_layers": 2}
_FAST_PRETRAINER = {"learning_rate": 2e-4, "per_device_train_batch_size": 32, "backbone_share": 0.25}
# The largest batch on a GPU. For other jobs, whose examples are whole dialogues, it is 32.
_GPU_BATCH = {"pretrain": 256, "intent": 256, "response": 384, "persona": 8}

RECIPES = {
    "intent": task_recipes(TodBertIntentConfig, {"head": "prototypes"}, _FAST_INTENT),
    "dst": task_recipes(TodBertDSTConfig, {"head": "tracker", "hidden_dropout_prob": 0.1}, _FAST_TRACKING),
    "acts": task_recipes(TodBertActsConfig, {}, _FAST_ACTS, next_acts=False),
    "next-acts": task_recipes(TodBertActsConfig, {}, _FAST_ACTS, next_acts=True),
    "response": task_recipes(TodBertResponseConfig, _FAST_RANKING, _FAST_RESPONSE),
    "pretrain": {
        "paper": Recipe(_BERT, _defaults(TodBertConfig, _FAST_PRETRAINING), {"early_stopping_patience": 3}),
        "fast": Recipe(_MINILM, _FAST_PRETRAINING, {**_FAST_PRETRAINER, **_QUICK_WARMUP}),
    },
    "persona": {
        "paper": Recipe(
            _GPT2, config=_defaults(PersonaSparseConfig, _FAST_PERSONA), generation={"num_beams": 3, **_NO_REPEATS}
        ),
        "fast": Recipe(
            _GPT2,
            config=_FAST_PERSONA,
            arguments={"learning_rate": 2e-4, "per_device_train_batch_size": 1, **_QUICK_WARMUP},
            generation={"num_beams": 1, **_NO_REPEATS},
        ),
    },
    "lm": {
        "paper": Recipe(_GPT2),
        "fast": Recipe(_GPT2, arguments={"learning_rate": 1e-4, "per_device_train_batch_size": 4, **_QUICK_WARMUP}),
    },
    "lm-from-scratch": {
        "paper": Recipe(None),
        "fast": Recipe(
            None, config={"n_layer": 4, "n_embd": 256, "n_head": 4}, arguments={"learning_rate": 1e-3, **_QUICK_WARMUP}
        ),
    },
}


def get_recipe(job: str, name: str = "fast") -> Recipe:
    """A job's `paper` recipe, or its `fast` one: what measured best per unit of compute."""
    recipes = {each: named for row in JOBS.values() for each, named in row.recipes().items()}
    if name not in recipes.get(job, ()):
        raise UsageError(f"There is no recipe {name!r} for {job!r}. Jobs: {', '.join(recipes)}. Recipes: paper, fast.")
    recipe = deepcopy(recipes[job][name])
    if name == "fast":
        sizes = [recipe.arguments.get("per_device_train_batch_size", 8), _GPU_BATCH.get(job, 32)]
        recipe.arguments.update(fit_machine=True, batch_size_range=sizes)
    return recipe
