"""`todkit train persona` and `lm`"""

import argparse

from ..errors import UsageError
from ..jobs import Job
from ..loading import check_model_name
from .data import training_splits
from .training import build_arguments, parse, start_from_backbone, train_and_report


def _recipe_name(options: argparse.Namespace) -> str:
    return "lm-from-scratch" if options.job == "lm" and not options.model else options.job


def train(parser: argparse.ArgumentParser, words: list[str], job: Job) -> None:
    options, recipe = parse(parser, words, job, recipe_name=_recipe_name)
    if options.tokenizer and recipe.backbone:
        raise UsageError("--tokenizer is for `train lm` from scratch. A checkpoint brings its own tokenizer.")
    splits = training_splits(options, "persona", job.reads_prose)
    if recipe.arguments.setdefault("stage", job.name) != job.name:
        raise UsageError("The job sets the stage. Drop --stage.")
    args = build_arguments(job, recipe, splits)
    if recipe.backbone:
        model, tokenizer = start_from_backbone(job, recipe)
    else:
        if options.tokenizer:
            check_model_name(options.tokenizer)
            try:
                tokenizer = job.tokenizer().from_pretrained(options.tokenizer)
            except ValueError as error:
                raise UsageError(f"--tokenizer {options.tokenizer} holds no tokenizer that loads: {error}") from error
        else:
            tokenizer = job.tokenizer().from_characters(record for record in splits.train if record["messages"])
        model = job.model().from_scratch(tokenizer, **recipe.config)
    model.generation_config.update(**recipe.generation)
    train_and_report(job, model, tokenizer, args, splits, options)
