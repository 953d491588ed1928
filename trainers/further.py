"""Train a checkpoint further without losing its head."""

from dataclasses import replace

from ..jobs import Job, job_of
from ..modeling_tod.backbones.checkpoints import read_config
from .recipes import Recipe


def recipe_for_checkpoint(job: Job, recipe: Recipe, checkpoint: str) -> Recipe:
    """Return the recipe without its config, if the checkpoint has been trained for this job.

    That config would replace the head, or change the vectors that the head has learnt to read.
    """
    is_trained = not job.prepares_for and job_of(read_config(checkpoint)) is job
    return replace(recipe, config={}) if is_trained else recipe
