"""Read the data that `train` is given, and divide it into training, dev and test dialogues."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Annotated, cast

from pydantic import Field, PositiveInt, TypeAdapter, ValidationError
from transformers import TrainingArguments

from .configuration.schema import tidy_schema
from .corpora.candidates import read_candidates
from .corpora.division import Splits, divide
from .corpora.inputs import Data, read_data
from .corpora.loading import fitting_split, read_sample
from .corpora.ontology import read_ontology
from .corpora.options import ReadOptions
from .corpora.splits import LabelsOf, Records, draw_fraction, draw_shots, join
from .dialogue import Json
from .errors import DataError, UsageError
from .inference.response_index import ResponseIndex
from .inference.schema_files import read_schema
from .jobs import JOBS, Job

logger = logging.getLogger(__name__)


def _paths_in(data: Data) -> list[str | os.PathLike[str]]:
    """Return the paths that `data` names, which are none if it is the data itself."""
    given = data if isinstance(data, list | tuple) else [data]
    paths = [each for each in given if isinstance(each, str | os.PathLike)]
    return paths if len(paths) == len(given) else []


def _sources_of(data: Data) -> Sequence[Data]:
    return [] if data is None else _paths_in(data) or [data]


@dataclass(frozen=True)
class TrainingData:
    """The arguments of `train` that name data and other files."""

    reading: ReadOptions
    data: Data = None
    eval_data: Data = None
    test_data: Data = None
    anchor_data: Data = None
    schema: Data = None
    ontology: Path | dict[str, object] | None = None
    candidates: Path | list[str] | None = None
    tokenizer: str | Path | None = None
    max_eval_dialogues: PositiveInt | None = None
    shots: PositiveInt | None = None
    fraction: Annotated[float, Field(gt=0, le=1)] | None = None

    @property
    def names(self) -> list[str]:
        """What a model card calls the training data. It names no folders."""
        if self.data is None:
            return ["todkit's sample of model-written dialogues"]
        return [Path(each).name for each in _paths_in(self.data)]

    def read_schema(self) -> Json:
        return cast(Json, read_schema(*files) if (files := _paths_in(self.schema)) else tidy_schema(self.schema))

    def read_ontology(self) -> Mapping[str, object] | None:
        return read_ontology(self.ontology) if isinstance(self.ontology, Path) else self.ontology

    def read_trainer_texts(self) -> dict[str, Sequence[str]]:
        """Return the Trainer's `candidates`, or its `anchor_texts`: each line and turn of `anchor_data`."""
        if self.anchor_data is not None:
            records = self._read_other(self.anchor_data, "train", prose=True)
            texts = (message["content"] for record in records for message in record["messages"])
            return {"anchor_texts": [line for text in texts for line in text.splitlines()]}
        if isinstance(file := self.candidates, Path):
            return {
                "candidates": ResponseIndex.load(file).texts if ResponseIndex.is_in(file) else read_candidates(file)
            }
        return {} if file is None else {"candidates": file}

    def _read_other(self, data: Data, *splits: str, prose: bool) -> Records:
        """Read data that need not be in the training data's `format`, which serves only if detection fails."""
        parts = []
        for source in _sources_of(data):
            try:
                parts.append(read_data(source, *splits, options=replace(self.reading, format=None), prose=prose))
            except DataError:
                if self.reading.format is None:
                    raise
                parts.append(read_data(source, *splits, options=self.reading, prose=prose))
        return join(parts)

    def held_out_only(self) -> Splits:
        """Read `eval_data` and `test_data`, for a run that has nothing to learn."""
        dev = self._read_other(self.eval_data, "dev", "test", prose=False)
        return Splits([], dev, self._read_other(self.test_data, "test", "dev", prose=False))

    def read_sources(self, job: Job) -> list[Records]:
        if self.data is None or not (given := _sources_of(self.data)):
            logger.info("No DATA given: using the embedded sample of model-written dialogues.")
            return [read_sample(job.sample)]
        return [read_data(each, options=self.reading, prose=job.reads_prose) for each in given]

    def divide(self, job: Job, args: TrainingArguments, labels_of: LabelsOf | None) -> Splits:
        """Read the dialogues, hold out dev data, and draw `shots` or `fraction` from the rest."""
        paths, prose, sources = _paths_in(self.data), job.reads_prose, self.read_sources(job)
        if len(paths) == 1 and not Path(paths[0]).expanduser().is_file():
            fitting_split(paths[0], sources[0], "train")  # refuses a folder or a corpus that has none
        dev = None if self.eval_data is None else self._read_other(self.eval_data, "dev", "test", prose=prose)
        test = self._read_other(self.test_data, "test", "dev", prose=prose)
        share, size = getattr(args, "dev_share", 0.1), self.max_eval_dialogues or job.trainer().dev_size
        splits = divide(
            sources, dev, test, dev_share=share, dev_size=size, labels_of=labels_of, by_source=job.has_heads
        )
        if not splits.train:
            raise DataError("Every training dialogue also occurs in the evaluation data. Evaluate on other dialogues.")
        if not splits.dev:
            logger.info("Too few dialogues to hold any out: no evaluation. --eval_data names some.")
        seed = args.seed if args.data_seed is None else args.data_seed
        if few := self._draw(splits.train, seed, labels_of or (lambda _: [""])):  # with no labels, the job says so
            splits = replace(splits, train=few, learnt_last=())
        logger.info("Dialogues: %d to train on, %d dev, %d test.", len(splits.train), len(splits.dev), len(splits.test))
        return splits

    def _draw(self, dialogues: Records, seed: int, labels_of: LabelsOf) -> Records:
        if self.shots:
            return draw_shots(dialogues, self.shots, seed, labels_of)
        return draw_fraction(dialogues, self.fraction, seed, labels_of) if self.fraction else ()


def separate_flags(job: Job, flags: Mapping[str, object]) -> tuple[TrainingData, dict[str, Json]]:
    """Check the flags that name data. Return those, and the rest, which set training arguments and config fields."""
    given = {name: value for name, value in flags.items() if value is not None}
    for other in JOBS.values():
        if foreign := given.keys() & set(other.training_flags) - set(job.training_flags):
            raise UsageError(f"--{min(foreign)} is for `train {other.name}`, not `train {job.name}`.")
    if given.keys() >= {"shots", "fraction"}:
        raise UsageError("Give --shots or --fraction, not both.")
    try:
        source = TypeAdapter(TrainingData).validate_python(given | {"reading": given})
    except ValidationError as error:
        name = next(part for part in error.errors()[-1]["loc"] if part != "reading")
        raise UsageError(f"{name} cannot be {given[str(name)]!r:.60}. {error.errors()[-1]['msg']}.") from None
    taken = {each.name for each in (*fields(TrainingData), *fields(ReadOptions))}
    return source, {name: cast(Json, value) for name, value in flags.items() if name not in taken}
