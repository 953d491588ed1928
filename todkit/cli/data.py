"""Decide which dialogues a command trains on and which it holds out."""

import argparse
import logging
from collections.abc import Callable
from dataclasses import asdict
from itertools import chain
from typing import NamedTuple

from ..corpora.loading import fitting_split, load_dialogues, read_sample
from ..corpora.plain_text import read_texts_or_dialogues
from ..corpora.splits import (
    FEWEST_TO_DIVIDE,
    HOLD_OUT_SEED,
    LabelsOf,
    Records,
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
from .files import reading

logger = logging.getLogger(__name__)

_DEFAULT_SEED = 42  # that of TrainingArguments


class Splits(NamedTuple):
    train: Records
    dev: Records
    test: Records


def _read(source: str, options: argparse.Namespace, prose: bool, format: str | None) -> Records:
    read: Callable[..., Records] = read_texts_or_dialogues if prose else load_dialogues
    return read(source, **asdict(reading(options)) | {"format": format})


def read_to_answer(options: argparse.Namespace, *wanted: str, prose: bool = False) -> Records:
    """The dialogues of `evaluate` and `predict`: from each source, the first of the `wanted` splits that it has."""
    records = join([fitting_split(each, _read(each, options, prose, options.format), *wanted) for each in options.data])
    return take(records, range(min(len(records), options.max_dialogues or len(records))))


def _read_held_out(sources: list[str] | None, options: argparse.Namespace, prose: bool, *wanted: str) -> Records:
    def records(source: str) -> Records:
        # Held-out data need not be in DATA's format, so `--format` serves only where the content does not tell.
        try:
            return _read(source, options, prose, None)
        except DataError:
            if options.format is None:
                raise
            return _read(source, options, prose, options.format)

    return join([fitting_split(source, records(source), *wanted) for source in sources or []])


def anchor_texts(options: argparse.Namespace) -> list[str]:
    """Each line of prose, and each turn, in the training part of the sources that `--anchor_data` names."""
    parts = [_read_held_out([source], options, True, "train") for source in options.anchor_data or ()]
    texts = (message["content"] for part in parts for record in part for message in record["messages"])
    return [line for text in texts for line in text.splitlines()]


def training_splits(
    options: argparse.Namespace,
    sample: str = "task",
    prose: bool = False,
    labels_of: LabelsOf | None = None,
    by_source: bool = False,
) -> Splits:
    """With `labels_of`, which gives a dialogue's classes, every class keeps a training dialogue.

    With `by_source` too, each source gives dev data of its own, as each may label other things.
    """
    train_parts, dev_parts, test_parts, own_dev = [], [], [], []
    if not options.data:
        logger.info("No DATA given: using the embedded sample of model-written dialogues.")
    for source in options.data or [None]:
        records = read_sample(sample) if source is None else _read(source, options, prose, options.format)
        chosen = in_split(records, "train") if source is None else fitting_split(source, records, "train")
        if by_source and labels_of and not options.eval_data:
            held = [record for record in in_split(records, "dev") if any(True for _ in labels_of(record))]
            own, rest = (held, chosen) if held else hold_out(chosen, 0.1, options.max_eval_dialogues, labels_of)
            own_dev.append(draw(own, options.max_eval_dialogues, HOLD_OUT_SEED)[0])
            train_parts.append(rest)
        else:
            train_parts.append(chosen)
        if len(chosen) < len(records):
            logger.info(
                "%s: kept %d dev and test dialogues out of training.", source or "Sample", len(records) - len(chosen)
            )
            dev_parts.append(in_split(records, "dev"))
            test_parts.append(in_split(records, "test"))

    train, dev = join(train_parts), join(dev_parts)
    if options.eval_data:
        dev = _read_held_out(options.eval_data, options, prose, "dev", "test")
    elif own_dev:
        dev = join(own_dev)
    elif not dev:
        if labels_of:
            dev, train = hold_out(train, 0.1, options.max_eval_dialogues, labels_of)
        elif len(train) >= FEWEST_TO_DIVIDE:
            dev, train = draw(train, min(len(train) // 10, options.max_eval_dialogues), HOLD_OUT_SEED)
        if dev:
            logger.info("The data has no dev split: held out %d dialogues. --eval_data names others.", len(dev))
        else:
            logger.info("Too few dialogues to hold any out: no evaluation. --eval_data names some.")
    test = _read_held_out(options.test_data, options, prose, "test", "dev")

    unseen = without_overlap(train, chain(dev, test, *dev_parts, *test_parts))
    if not unseen:
        raise DataError("Every training dialogue also occurs in the evaluation data. Evaluate on other dialogues.")
    if len(unseen) < len(train):
        logger.info("Left out %d training dialogues that also occur in the evaluation data.", len(train) - len(unseen))
    splits = Splits(
        _few(unseen, options, labels_of or (lambda _: [""])),
        dev if own_dev else draw(dev, options.max_eval_dialogues, HOLD_OUT_SEED)[0],
        test,
    )
    logger.info("Dialogues: %d to train on, %d dev, %d test.", *map(len, splits))
    return splits


def _few(train: Records, options: argparse.Namespace, labels_of: LabelsOf) -> Records:
    """The dialogues that `--shots` or `--fraction` draws."""
    given = vars(options)
    seed = next((given[name] for name in ("data_seed", "seed") if given.get(name) is not None), _DEFAULT_SEED)
    if given.get("shots"):
        return draw_shots(train, options.shots, seed, labels_of) or train  # with no labels at all, the job says so
    if given.get("fraction"):
        return draw_fraction(train, options.fraction, seed, labels_of) or train
    return train
