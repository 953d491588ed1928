"""Recipes: a backbone, config fields and training arguments under one name."""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Recipe:
    """Pass `backbone` and `config` to `from_backbone`, and `arguments` to the job's training arguments."""

    backbone: str
    config: dict[str, Any] = field(default_factory=dict)
    arguments: dict[str, Any] = field(default_factory=dict)


_RECIPES = {
    "pretrain": {
        # Class defaults are the paper's, so its recipe adds only what needs held-out data.
        "paper": Recipe("google-bert/bert-base-uncased", arguments={"early_stopping_patience": 3}),
        "fast": Recipe(
            "sentence-transformers/all-MiniLM-L6-v2",
            config={
                "pooling": "last_turn",
                "similarity": "cosine",
                "symmetric_loss": True,
                "mask_equal_responses": True,
                "max_context_length": 96,
                "hidden_dropout_prob": 0.0,
                "attention_probs_dropout_prob": 0.0,
            },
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
