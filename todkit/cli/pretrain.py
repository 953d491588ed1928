"""`todkit pretrain`"""

import argparse

from ..jobs import JOBS, Job
from .data import training_splits
from .training import build_arguments, parse, start_from_backbone, train_and_report


def run(parser: argparse.ArgumentParser, words: list[str]) -> None:
    train(parser, words, JOBS["pretrain"])


def train(parser: argparse.ArgumentParser, words: list[str], job: Job) -> None:
    options, recipe = parse(parser, words, job)
    splits = training_splits(options)
    args = build_arguments(job, recipe, splits)
    train_and_report(job, *start_from_backbone(job, recipe), args, splits, options)
