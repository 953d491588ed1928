"""`todkit evaluate`"""

import argparse
import logging
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ..dialogue import Json, Record
from ..errors import DataError, UsageError
from ..evaluation.overlap import TrainingHashes
from ..evaluation.regression import compare
from ..evaluation.reports.errors import check_report_folder, write_reports
from ..evaluation.reports.outcomes import Review
from ..evaluation.tasks.base import Answered, answer_records, join_metrics
from ..inference.pipeline import TaskPipeline
from ..inference.predictor import Predictor
from ..jobs import JOBS, Job
from ..loading import find_export, identify, load
from .answering import own_flags, read_to_answer
from .gate import list_changes, shortfalls
from .printing import print_json

logger = logging.getLogger(__name__)


class _Evaluation(NamedTuple):
    records: list[Record]
    metrics: Mapping[str, float]
    answered: Mapping[str, list[Answered]]  # by task
    predictor: Predictor | None

    @property
    def reviews(self) -> dict[str, Review]:
        if not (predictor := self.predictor):
            return {}
        evaluators = {task: JOBS[task].evaluator()(predictor.processor(task).config) for task in self.answered}
        return {task: evaluators[task].review(rows, predictor) for task, rows in self.answered.items()}


def _evaluate(options: argparse.Namespace) -> _Evaluation | None:
    flags = own_flags(options, job := identify(options.model))
    return (_evaluate_export if find_export(options.model, {}) else _evaluate_checkpoint)(options, job, flags)


def evaluate(options: argparse.Namespace) -> int:
    """Return 1 if the model falls short of `--min` or of `--baseline`."""
    job = identify(options.model)
    if options.baseline and not (job.is_task and identify(options.baseline).is_task):
        raise UsageError("--baseline compares answers with labels, so both models must be trained for such a task.")
    if options.report:
        check_report_folder(Path(options.report).expanduser(), job.has_heads)
    result = _evaluate(options)
    bars = {name: bar for each in options.min for name, bar in each.items()}
    failures, baseline = shortfalls(result.metrics, bars) if result else [], None
    if options.baseline:
        logger.info("Scoring the baseline, %s.", options.baseline)
        baseline = _evaluate(argparse.Namespace(**vars(options) | {"model": options.baseline}))
    if not result:
        return 0
    printed: dict[str, Json] = dict(result.metrics)
    reviews = result.reviews if baseline or options.report else {}
    if baseline:
        if not (earlier := baseline.reviews).keys() & reviews.keys():
            raise UsageError(f"{options.model} and {options.baseline} share no task that the data has labels for.")
        comparison = compare(earlier, reviews)
        failures += comparison.failures + [f"The model has no {task} head." for task in earlier if task not in reviews]
        printed["baseline"] = {"metrics": baseline.metrics, **list_changes(comparison, result.records)}
    print_json(printed | ({"failures": failures} if baseline or options.min else {}), flush=True)
    if options.report:
        names = Path(options.model).resolve().name, ", ".join(Path(each).name for each in options.data)
        write_reports(
            Path(options.report).expanduser(), *names, result.metrics, reviews, result.records, job.has_heads, {}
        )
    for failure in failures:
        logger.error("Failed: %s", failure)
    if baseline and not failures:
        logger.info("Passed: the model is not worse than the baseline beyond chance.")
    return int(bool(failures))


def _evaluate_export(options: argparse.Namespace, job: Job, flags: dict[str, Json]) -> _Evaluation:
    """Score an ONNX export. The metrics are the checkpoint's, but for the losses."""
    pipe = load(options.model, dtype=options.dtype, schema=flags.get("schema"))
    if not job.is_task or not isinstance(pipe, TaskPipeline):
        raise DataError(f"{options.model} has no head to score. Evaluate the checkpoint that it was made from.")
    pipe.adopt_schema()
    records, predictor = list(read_to_answer(options, "test", "dev")), pipe.predictor
    closing = "without_closing_turn" in flags
    evaluators = [JOBS[task].evaluator()(each.config, closing) for task, each in predictor.processors.items()]
    labelled = [each for each in evaluators if any(map(each.targets_of, records))]
    for each in labelled or evaluators:
        each.check_labels(records)
    states = answer_records(predictor, records)
    answered = {each.name: each.pair_states(records, states) for each in labelled}
    metrics = join_metrics(
        {each.name: each.metrics(answered[each.name], predictor) for each in labelled}, job.has_heads
    )
    metrics |= TrainingHashes(pipe.model.name_or_path, job.model_type).overlap(records)
    return _Evaluation(records, {name: round(value, 4) for name, value in metrics.items()}, answered, predictor)


def _evaluate_checkpoint(options: argparse.Namespace, job: Job, flags: dict[str, Json]) -> _Evaluation | None:
    """Score a checkpoint with its Trainer. Of several processes, only the first returns the result."""
    from ..pipelines.loading import opening  # these import torch
    from ..pipelines.precision import in_dtype
    from ..trainers.data.examples import in_memory
    from ..trainers.flags import build_arguments

    records = in_memory(read_to_answer(options, "test", "dev", prose=job.reads_prose))
    with opening(options.model):
        model, tokenizer = job.model().from_pretrained(options.model), job.tokenizer().from_pretrained(options.model)
    if "schema" in flags:
        model.set_schema(flags.pop("schema"))
    flags = {"eval_alpha" if flag == "alpha" else flag: value for flag, value in flags.items()}
    with TemporaryDirectory() as unused:
        args = build_arguments(job, output_dir=unused, use_cpu=options.dtype == "int8", **job.evaluation, **flags)
        trainer = job.trainer()(model=in_dtype(model, options.dtype), args=args, processing_class=tokenizer)
        metrics = trainer.score(records, "test")
    if not trainer.is_world_process_zero():
        return None
    predictor = trainer.model.predictor(tokenizer) if job.is_task else None
    return _Evaluation(records, metrics, getattr(trainer, "answered", {}), predictor)
