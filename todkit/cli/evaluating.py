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
from ..evaluation.reports.outcomes import Review
from ..evaluation.tasks.base import Answered, answer_records, join_metrics
from ..inference.onnx_export import OnnxPipeline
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


def evaluate(parser: argparse.ArgumentParser, words: list[str]) -> None:
    options = parser.parse_intermixed_args(words)
    flags = own_flags(options, job := identify(options.model))
    if options.report:
        from ..evaluation.reports.errors import check_report_folder  # only a report needs Jinja

        for folder in [name for name, each in JOBS.items() if each.processor] if job.has_heads else [""]:
            check_report_folder(Path(options.report, folder).expanduser())
    run = _evaluate_export if find_export(options.model, {}) else _evaluate_checkpoint
    if result := run(options, job, flags):
        print_json(result.metrics)
        if options.report:
            _write_reports(options, job, result)


def _evaluate_export(options: argparse.Namespace, job: Job, flags: dict[str, Json]) -> _Evaluation:
    """The metrics are the checkpoint's, but for the losses."""
    pipe = load(options.model, dtype=options.dtype, schema=flags.get("schema"))
    assert isinstance(pipe, OnnxPipeline), "the caller has found an export"
    if not job.is_task:
        raise DataError(f"{options.model} has no head to score. Evaluate the checkpoint that it was made from.")
    pipe.adopt_schema()
    records, predictor, closing = (
        list(read_to_answer(options, "test", "dev")),
        pipe.predictor,
        bool(flags.get("without_closing_turn")),
    )
    evaluators = {task: JOBS[task].evaluator()(each.config, closing) for task, each in predictor.processors.items()}
    labelled = {task: each for task, each in evaluators.items() if any(map(each.targets_of, records))}
    for each in (labelled or evaluators).values():
        each.check_labels(records)
    states = answer_records(predictor, records)
    answered = {
        task: each.pair(records, {n: own.answers.get(task, {}) for n, own in enumerate(states)})
        for task, each in labelled.items()
    }
    metrics = join_metrics(
        {task: labelled[task].metrics(own, predictor) for task, own in answered.items()}, job.has_heads
    )
    metrics |= TrainingHashes(pipe.model.name_or_path, job.model_type).overlap(records)
    return _Evaluation(records, {name: round(value, 4) for name, value in metrics.items()}, answered, predictor)


def _evaluate_checkpoint(options: argparse.Namespace, job: Job, flags: dict[str, Json]) -> _Evaluation | None:
    """Of several processes, only the first returns the result."""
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
    predictor = trainer.model.predictor(tokenizer) if job.is_task else None
    return (
        _Evaluation(records, metrics, getattr(trainer, "answered", {}), predictor)
        if trainer.is_world_process_zero()
        else None
    )


def _write_reports(options: argparse.Namespace, job: Job, result: _Evaluation) -> None:
    """A model with several heads gets a folder for each."""
    from ..evaluation.reports.errors import ERRORS, LABELS, write_report
    from ..evaluation.reports.files import PAGE

    data, (records, metrics, answered, predictor) = ", ".join(Path(each).name for each in options.data), result
    for task, rows in (answered or {"": []}).items():
        folder, prefix = Path(options.report, task * job.has_heads).expanduser(), f"{task}_" * job.has_heads
        own = {name.removeprefix(prefix): each for name, each in metrics.items() if name.startswith((prefix, OVERLAP))}
        review = (
            JOBS[task].evaluator()(predictor.processor(task).config).review(rows, predictor)
            if predictor
            else Review("label", [])
        )
        write_report(folder, Path(options.model).resolve().name, data, own, review, records)
        logger.info("Wrote %s, with %s and %s beside it.", folder / PAGE, ERRORS, LABELS)
