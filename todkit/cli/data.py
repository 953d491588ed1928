"""Decide which dialogues a command trains on and which it holds out."""

import argparse
import logging
from collections.abc import Callable
from itertools import chain
from typing import Any, NamedTuple

from ..corpora.loading import fitting_split, load_dialogues, read_sample
from ..corpora.splits import (
    FEWEST_TO_DIVIDE,
    HOLD_OUT_SEED,
    LabelsOf,
    draw,
    draw_fraction,
    draw_shots,
    hold_out,
    in_split,
    join,
    take,
    without_overlap,
)
from ..errors import DataError
from .reading import reading

logger = logging.getLogger(__name__)

_DEFAULT_SEED = 42  # that of TrainingArguments

Read = Callable[..., Any]  # takes a source and the reading options, and gives a list or a Dataset of records


class Splits(NamedTuple):
    train: Any
    dev: Any
    test: Any


def read_to_answer(options: argparse.Namespace, *wanted: str, read: Read = load_dialogues) -> Any:
    """The dialogues of `evaluate` and `predict`: from each source, the first of the `wanted` splits that it has."""
    records = join([fitting_split(source, read(source, **reading(options)), *wanted) for source in options.data])
    return take(records, range(min(len(records), options.max_dialogues or len(records))))


def _read_held_out(sources: list[str] | None, options: argparse.Namespace, read: Read, *wanted: str) -> Any:
    def records(source: str) -> Any:
        # Held-out data need not be in DATA's format, so `--format` serves only where the content does not tell.
        try:
            return read(source, **reading(options) | {"format": None})
        except DataError:
            if options.format is None:
                raise
            return read(source, **reading(options))

    return join([fitting_split(source, records(source), *wanted) for source in sources or []])


def training_splits(
    options: argparse.Namespace, sample: str = "task", read: Read = load_dialogues, labels_of: LabelsOf | None = None
) -> Splits:
    """With `labels_of`, which gives a dialogue's classes, every class keeps a training dialogue."""
    train_parts, dev_parts, test_parts = [], [], []
    if not options.data:
        logger.info("No DATA given: using the embedded sample of model-written dialogues.")
    for source in options.data or [None]:
        records = read_sample(sample) if source is None else read(source, **reading(options))
        chosen = in_split(records, "train") if source is None else fitting_split(source, records, "train")
        train_parts.append(chosen)
        if len(chosen) < len(records):
            logger.info(
                "%s: kept %d dev and test dialogues out of training.", source or "Sample", len(records) - len(chosen)
            )
            dev_parts.append(in_split(records, "dev"))
            test_parts.append(in_split(records, "test"))

    train, dev = join(train_parts), join(dev_parts)
    if options.eval_data:
        dev = _read_held_out(options.eval_data, options, read, "dev", "test")
    elif not dev:
        if labels_of:
            dev, train = hold_out(train, 0.1, options.max_eval_dialogues, labels_of)
        elif len(train) >= FEWEST_TO_DIVIDE:
            dev, train = draw(train, min(len(train) // 10, options.max_eval_dialogues), HOLD_OUT_SEED)
        if dev:
            logger.info("The data has no dev split: held out %d dialogues. --eval_data names others.", len(dev))
        else:
            logger.info("Too few dialogues to hold any out: no evaluation. --eval_data names some.")
    test = _read_held_out(options.test_data, options, read, "test", "dev")

    unseen = without_overlap(train, chain(dev, test, *dev_parts, *test_parts))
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


def _few(train: Any, options: argparse.Namespace, labels_of: LabelsOf) -> Any:
    """The dialogues that `--shots` or `--fraction` draws."""
    given = vars(options)
    seed = next((given[name] for name in ("data_seed", "seed") if given.get(name) is not None), _DEFAULT_SEED)
    if given.get("shots"):
        return draw_shots(train, options.shots, seed, labels_of) or train  # with no labels at all, the job says so
    if given.get("fraction"):
        return draw_fraction(train, options.fraction, seed, labels_of) or train
    return train
