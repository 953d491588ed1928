"""The `fast` recipes of todkit 0.1.0, with which the command line resumes a run that they began."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from .output_folder import recorded_settings
from .recipes import Recipe

# What differs from today's recipe.
_EARLIER = {
    "pretrain": Recipe(
        None,
        {"anchor_weight": 0.0, "mlm_weight": 1.0, "turn_causal": False, "max_context_length": 64},
        {
            "learning_rate": 2e-4,
            "mlm_probability": 0.15,
            "frozen_layers": 0,
            "per_device_train_batch_size": 32,
            "backbone_share": 0.25,
        },
    ),
    "response": Recipe(None, {"turn_causal": False, "max_context_length": 64}, {"per_device_train_batch_size": 48}),
    "dst": Recipe(None, {"scorer": "attention"}, {"num_train_epochs": 6}),
    "persona": Recipe("distilbert/distilgpt2", {"predictor": "mean", "alpha_power": 0.5, "persona_gain": 1.5}),
}


def recipe_to_resume(job: str, recipe: Recipe, checkpoint: Path, flags: Collection[str]) -> Recipe:
    """The `fast` recipe as it was when the checkpoint's run began. `flags` names the settings that the user gave."""
    if earlier := _EARLIER.get(job):
        recorded, telling = recorded_settings(checkpoint), earlier.config.keys() - set(flags)
        if telling and all(recorded.get(name) == earlier.config[name] for name in telling):
            config, arguments = recipe.config | earlier.config, recipe.arguments | earlier.arguments
            return replace(recipe, backbone=earlier.backbone or recipe.backbone, config=config, arguments=arguments)
    return recipe
