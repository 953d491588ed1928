"""Decide which dialogues a command trains on and which it holds out."""

import argparse
import logging
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

from ..corpora.division import Splits, divide
from ..corpora.loading import fitting_split, load_dialogues, read_sample
from ..corpora.plain_text import read_texts_or_dialogues
from ..corpora.splits import LabelsOf, Records, draw_fraction, draw_shots, join, take
from ..errors import DataError
from .files import reading

logger = logging.getLogger(__name__)

_DEFAULT_SEED = 42  # that of TrainingArguments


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
    """Read the sources and divide them. `divide` explains `labels_of` and `by_source`."""
    if not options.data:
        logger.info("No DATA given: using the embedded sample of model-written dialogues.")
    sources = [_read(source, options, prose, options.format) for source in options.data] or [read_sample(sample)]
    if len(options.data) == 1 and not Path(options.data[0]).expanduser().is_file():
        fitting_split(options.data[0], sources[0], "train")  # refuses a folder or a corpus that has none
    dev = _read_held_out(options.eval_data, options, prose, "dev", "test") if options.eval_data else None
    test = _read_held_out(options.test_data, options, prose, "test", "dev")
    splits = divide(sources, dev, test, dev_size=options.max_eval_dialogues, labels_of=labels_of, by_source=by_source)
    if not splits.train:
        raise DataError("Every training dialogue also occurs in the evaluation data. Evaluate on other dialogues.")
    if not splits.dev:
        logger.info("Too few dialogues to hold any out: no evaluation. --eval_data names some.")
    if (few := _few(splits.train, options, labels_of or (lambda _: [""]))) is not splits.train:
        splits = replace(splits, train=few, learnt_last=())
    logger.info("Dialogues: %d to train on, %d dev, %d test.", len(splits.train), len(splits.dev), len(splits.test))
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
