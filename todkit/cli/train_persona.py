"""`todkit train persona` and `lm`"""

import argparse
from functools import partial
from typing import Any

from ..configuration.persona import PersonaSparseConfig
from ..corpora.loading import load_dialogues
from ..corpora.plain_text import read_texts_or_dialogues
from ..errors import UsageError
from ..modeling_tod.persona import PersonaSparseEncoderDecoder
from ..tokenization.persona import PersonaSparseTokenizer
from ..trainers.arguments import PersonaSparseTrainingArguments
from ..trainers.tasks.persona import PersonaSparseTrainer
from .data import training_splits
from .training import build_arguments, describe_run, parse, train_and_report


def _recipe_name(options: argparse.Namespace) -> str:
    return "lm-from-scratch" if options.job == "lm" and not options.model else options.job


def run(parser: argparse.ArgumentParser, words: list[str]) -> None:
    options, recipe = parse(parser, words, _recipe_name, PersonaSparseConfig, PersonaSparseTrainingArguments)
    if options.tokenizer and recipe.backbone:
        raise UsageError("--tokenizer is for `train lm` from scratch. A checkpoint brings its own tokenizer.")
    splits = training_splits(options, "persona", read_texts_or_dialogues if options.job == "lm" else load_dialogues)
    if recipe.arguments.setdefault("stage", options.job) != options.job:
        raise UsageError("The job sets the stage. Drop --stage.")
    args = build_arguments(PersonaSparseTrainingArguments, recipe, splits)
    build: Any = PersonaSparseEncoderDecoder.from_scratch
    if recipe.backbone:
        build = partial(PersonaSparseEncoderDecoder.from_backbone, recipe.backbone)
    if name := recipe.backbone or options.tokenizer:
        tokenizer = PersonaSparseTokenizer.from_pretrained(name)
    else:
        tokenizer = PersonaSparseTokenizer.from_characters(record for record in splits.train if record["messages"])
    model = build(tokenizer, **recipe.config)
    model.generation_config.update(**recipe.generation)
    trainer = PersonaSparseTrainer(
        model=model, args=args, train_dataset=splits.train, eval_dataset=splits.dev or None, processing_class=tokenizer
    )
    describe_run(trainer, options)
    train_and_report(trainer, splits)
