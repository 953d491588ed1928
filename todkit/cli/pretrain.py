"""`todkit pretrain`"""

import argparse

from ..configuration.todbert import TodBertConfig
from ..modeling_tod.todbert import TodBertForPreTraining
from ..tokenization.todbert import TodBertTokenizer
from ..trainers.arguments import TodBertTrainingArguments
from ..trainers.tasks.pretraining import TodBertPreTrainer
from .data import training_splits
from .training import build_arguments, describe_run, parse, train_and_report


def run(parser: argparse.ArgumentParser, words: list[str]) -> None:
    options, recipe = parse(parser, words, lambda _: "pretrain", TodBertConfig, TodBertTrainingArguments)
    splits = training_splits(options)
    args = build_arguments(TodBertTrainingArguments, recipe, splits)
    backbone = str(recipe.backbone)
    tokenizer = TodBertTokenizer.from_pretrained(backbone)
    model = TodBertForPreTraining.from_backbone(backbone, tokenizer, **recipe.config)
    trainer = TodBertPreTrainer(
        model=model, args=args, train_dataset=splits.train, eval_dataset=splits.dev or None, processing_class=tokenizer
    )
    describe_run(trainer, options)
    train_and_report(trainer, splits)
