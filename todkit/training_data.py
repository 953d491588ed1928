"""Decide which dialogues `train` learns from and which it holds out."""

import logging
import os
from dataclasses import dataclass, replace
from pathlib import Path

from .corpora.division import Splits, divide
from .corpora.inputs import Data, read_data
from .corpora.loading import fitting_split, read_sample
from .corpora.options import ReadOptions
from .corpora.splits import LabelsOf, Records, draw_fraction, draw_shots, join
from .errors import DataError, UsageError
from .jobs import Job

logger = logging.getLogger(__name__)


def sources_of(data: Data) -> list[Data]:
    """Return a list of paths as it is, and anything else as one source."""
    if isinstance(data, list | tuple) and data and all(isinstance(each, str | os.PathLike) for each in data):
        return list(data)
    return [] if data is None else [data]


@dataclass
class TrainingData:
    """The arguments of `train` that name its data."""

    job: Job
    data: Data
    reading: ReadOptions
    eval_data: Data = None
    test_data: Data = None
    anchor_data: Data = None
    max_eval_dialogues: int | None = None
    shots: int | None = None
    fraction: float | None = None

    def __post_init__(self) -> None:
        counts = [each for each in (self.max_eval_dialogues, self.shots) if each is not None]
        if any(each < 1 for each in counts) or not (
            self.fraction is None or (0 < self.fraction <= 1 and not self.shots)
        ):
            raise UsageError(
                "max_eval_dialogues and shots count from 1. fraction is a share to give in place of shots."
            )

    @property
    def names(self) -> list[str]:
        """What a model card calls the training data. It names no folders."""
        if not (sources := sources_of(self.data)):
            return ["todkit's sample of model-written dialogues"]
        return [Path(each).name for each in sources if isinstance(each, str | os.PathLike)]

    def _read_apart(self, data: Data, *splits: str, prose: bool) -> Records:
        """Other data need not be in the training data's format, so that serves only where the content does not tell."""
        parts = []
        for source in sources_of(data):
            try:
                parts.append(read_data(source, *splits, options=replace(self.reading, format=None), prose=prose))
            except DataError:
                if self.reading.format is None:
                    raise
                parts.append(read_data(source, *splits, options=self.reading, prose=prose))
        return join(parts)

    def anchor_texts(self) -> list[str]:
        """Return each line of prose, and each turn, in the training part of `anchor_data`."""
        records = self._read_apart(self.anchor_data, "train", prose=True)
        return [
            line for record in records for message in record["messages"] for line in message["content"].splitlines()
        ]

    def divide(self, labels_of: LabelsOf | None, dev_share: float, seed: int) -> Splits:
        job, given, prose = self.job, sources_of(self.data), self.job.reads_prose
        if not given:
            logger.info("No DATA given: using the embedded sample of model-written dialogues.")
        sources = [read_data(each, options=self.reading, prose=prose) for each in given] or [read_sample(job.sample)]
        if (
            len(given) == 1
            and isinstance(path := given[0], str | os.PathLike)
            and not Path(path).expanduser().is_file()
        ):
            fitting_split(path, sources[0], "train")  # refuses a folder or a corpus that has none
        dev = None if self.eval_data is None else self._read_apart(self.eval_data, "dev", "test", prose=prose)
        test, size = (
            self._read_apart(self.test_data, "test", "dev", prose=prose),
            self.max_eval_dialogues or job.trainer().dev_size,
        )
        splits = divide(
            sources, dev, test, dev_share=dev_share, dev_size=size, labels_of=labels_of, by_source=job.has_heads
        )
        if not splits.train:
            raise DataError("Every training dialogue also occurs in the evaluation data. Evaluate on other dialogues.")
        if not splits.dev:
            logger.info("Too few dialogues to hold any out: no evaluation. --eval_data names some.")
        classes, few = labels_of or (lambda _: [""]), None
        if self.shots:
            few = draw_shots(splits.train, self.shots, seed, classes)
        elif self.fraction:
            few = draw_fraction(splits.train, self.fraction, seed, classes)
        splits = replace(splits, train=few, learnt_last=()) if few else splits  # with no labels at all, the job says so
        logger.info("Dialogues: %d to train on, %d dev, %d test.", len(splits.train), len(splits.dev), len(splits.test))
        return splits
