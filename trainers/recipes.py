"""Recipes: a backbone, config fields and training arguments under one name."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from ..configuration.todbert import TodBertConfig


@dataclass(frozen=True)
class Recipe:
    """Pass `backbone` and `config` to `from_backbone`, and `arguments` to the job's training arguments."""

    backbone: str
    config: dict[str, Any] = field(default_factory=dict)
    arguments: dict[str, Any] = field(default_factory=dict)


def _defaults(config_class: Any, names: Iterable[str]) -> dict[str, Any]:
    """The paper's values of these fields, spelt out so that they hold for a backbone that another recipe trained."""
    return {name: getattr(config_class, name) for name in names}


_FAST_PRETRAINING = {
    "pooling": "last_turn",
    "similarity": "cosine",
    "symmetric_loss": True,
    "mask_equal_responses": True,
    "max_context_length": 64,
    "hidden_dropout_prob": 0.0,
    "attention_probs_dropout_prob": 0.0,
}

_RECIPES = {
    "pretrain": {
        "paper": Recipe(
            "google-bert/bert-base-uncased",
            config=_defaults(TodBertConfig, _FAST_PRETRAINING),
            arguments={"early_stopping_patience": 3},
        ),
        "fast": Recipe(
            "sentence-transformers/all-MiniLM-L6-v2",
            config=_FAST_PRETRAINING,
            arguments={
                "learning_rate": 2e-4,
                "warmup_steps": 0.03,
                "per_device_train_batch_size": 32,
                "per_device_eval_batch_size": 32,
            },
        ),
    },
}


def get_recipe(job: str, name: str = "fast") -> Recipe:
    """A job's `paper` recipe, or its `fast` one: what measured best per unit of compute."""
    if job not in _RECIPES or name not in _RECIPES[job]:
        raise ValueError(f"There is no recipe {name!r} for {job!r}. Jobs: {', '.join(_RECIPES)}. Recipes: paper, fast.")
    return deepcopy(_RECIPES[job][name])
