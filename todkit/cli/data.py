"""Decide which dialogues a command trains on and which it holds out."""

import argparse
import logging
from collections.abc import Callable
from typing import NamedTuple

from ..corpora.loading import fitting_split, read_sample, read_source
from ..corpora.records import DataError, Record
from ..corpora.splits import (
    FEWEST_TO_DIVIDE,
    HOLD_OUT_SEED,
    LabelsOf,
    draw,
    draw_fraction,
    draw_shots,
    hold_out,
    in_split,
    without_overlap,
)

logger = logging.getLogger(__name__)

_DEFAULT_SEED = 42  # that of TrainingArguments

Read = Callable[[str, str | None], list[Record]]


class Splits(NamedTuple):
    train: list[Record]
    dev: list[Record]
    test: list[Record]


def read_held_out(
    sources: list[str] | None, *wanted: str, format: str | None = None, read: Read = read_source
) -> list[Record]:
    return [record for source in sources or [] for record in fitting_split(source, read(source, format), *wanted)]


def training_splits(
    options: argparse.Namespace, sample: str = "task", read: Read = read_source, labels_of: LabelsOf | None = None
) -> Splits:
    """With `labels_of`, which gives a dialogue's classes, every class keeps a training dialogue."""
    train: list[Record] = []
    dev: list[Record] = []
    if not options.data:
        logger.info("No DATA given: using the embedded sample of model-written dialogues.")
    for source in options.data or [None]:
        records = read_sample(sample) if source is None else read(source, options.format)
        chosen = in_split(records, "train") if source is None else fitting_split(source, records, "train")
        train += chosen
        if len(chosen) < len(records):
            logger.info(
                "%s: kept %d dev and test dialogues out of training.", source or "Sample", len(records) - len(chosen)
            )
            dev += in_split(records, "dev")

    if options.eval_data:
        dev = read_held_out(options.eval_data, "dev", "test", read=read)
    elif not dev:
        if labels_of:
            dev, train = hold_out(train, 0.1, options.max_eval_dialogues, labels_of)
        elif len(train) >= FEWEST_TO_DIVIDE:
            dev, train = draw(train, min(len(train) // 10, options.max_eval_dialogues), HOLD_OUT_SEED)
        if dev:
            logger.info("The data has no dev split: held out %d dialogues. --eval_data names others.", len(dev))
        else:
            logger.info("Too few dialogues to hold any out: no evaluation. --eval_data names some.")
    test = read_held_out(options.test_data, "test", "dev", read=read)

    unseen = without_overlap(train, dev + test)
    if not unseen:
        raise DataError("Every training dialogue also occurs in the evaluation data. Evaluate on other dialogues.")
    if len(unseen) < len(train):
        logger.info("Left out %d training dialogues that also occur in the evaluation data.", len(train) - len(unseen))
    splits = Splits(
        _few(unseen, options, labels_of or (lambda _: [""])),
        draw(dev, options.max_eval_dialogues, HOLD_OUT_SEED)[0],
        test,
    )
    logger.info("Dialogues: %d to train on, %d dev, %d test.", *map(len, splits))
    return splits


def _few(train: list[Record], options: argparse.Namespace, labels_of: LabelsOf) -> list[Record]:
    """The dialogues that `--shots` or `--fraction` draws."""
    given = vars(options)
    seed = next((given[name] for name in ("data_seed", "seed") if given.get(name) is not None), _DEFAULT_SEED)
    if given.get("shots"):
        return draw_shots(train, options.shots, seed, labels_of) or train  # with no labels at all, the job says so
    if given.get("fraction"):
        return draw_fraction(train, options.fraction, seed, labels_of) or train
    return train
