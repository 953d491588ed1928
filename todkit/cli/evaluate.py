"""`todkit evaluate`"""

import argparse
import logging
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ..dialogue import Json, Record
from ..errors import DataError
from ..evaluation.overlap import OVERLAP, TrainingHashes
from ..evaluation.reports.errors import ERRORS, LABELS, write_report
from ..evaluation.reports.files import PAGE, check_folder
from ..evaluation.reports.outcomes import Review
from ..evaluation.tasks.base import Answered, answer_records, join_metrics
from ..inference.pipeline import TaskPipeline
from ..inference.predictor import Predictor
from ..jobs import JOBS, Job
from ..loading import find_export, identify, load
from .answering import own_flags, read_to_answer
from .files import print_json

logger = logging.getLogger(__name__)


class _Evaluation(NamedTuple):
    records: list[Record]
    metrics: Mapping[str, float]
    answered: Mapping[str, list[Answered]]  # by task
    predictor: Predictor | None


def evaluate(options: argparse.Namespace) -> None:
    flags = own_flags(options, job := identify(options.model))
    if options.report:
        for folder in [name for name, each in JOBS.items() if each.processor] if job.has_heads else [""]:
            check_folder(Path(options.report, folder).expanduser(), "evaluate", ERRORS, LABELS)
    run = _evaluate_export if find_export(options.model, {}) else _evaluate_checkpoint
    if result := run(options, job, flags):
        print_json(result.metrics)
        if options.report:
            _write_reports(options, job, result)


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


def _write_reports(options: argparse.Namespace, job: Job, result: _Evaluation) -> None:
    """Write the error report. A model with several heads gets a folder for each."""
    data, (records, metrics, answered, predictor) = ", ".join(Path(each).name for each in options.data), result
    for task, rows in (answered or {"": []}).items():
        folder, prefix = Path(options.report, task * job.has_heads).expanduser(), f"{task}_" * job.has_heads
        own = {name.removeprefix(prefix): each for name, each in metrics.items() if name.startswith((prefix, OVERLAP))}
        review = Review("label", [])
        if predictor:
            review = JOBS[task].evaluator()(predictor.processor(task).config).review(rows, predictor)
        write_report(folder, Path(options.model).resolve().name, data, own, review, records)
        logger.info("Wrote %s, with %s and %s beside it.", folder / PAGE, ERRORS, LABELS)
