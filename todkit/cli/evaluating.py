"""`todkit evaluate`"""

import argparse
import json
import logging
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from ..configuration.multitask import HEAD_CONFIGS
from ..corpora.splits import Records
from ..errors import UsageError
from ..evaluation.reports.errors import ERRORS, LABELS, check_report_folder, write_report
from ..evaluation.reports.files import PAGE
from ..evaluation.reports.outcomes import Review
from ..export.onnx_models import is_onnx_export
from ..jobs import JOBS, Job
from ..loading import identify, opening
from ..pipelines.precision import in_dtype
from ..trainers.data.examples import in_memory
from ..trainers.data.multitask_examples import MultiTaskExamples
from ..trainers.overlap import OVERLAP
from ..trainers.reviews import KeepsEvaluation
from .answering import own_flags
from .data import read_to_answer
from .training import arguments_from_flags, scores

logger = logging.getLogger(__name__)


def evaluate(parser: argparse.ArgumentParser, words: list[str]) -> None:
    options = parser.parse_intermixed_args(words)
    job = identify(options.model)
    if is_onnx_export(options.model):
        raise UsageError(f"{options.model} is an ONNX export. Evaluate the checkpoint that it was made from.")
    arguments = {"eval_alpha" if flag == "alpha" else flag: value for flag, value in own_flags(options, job).items()}
    if options.dtype == "int8":
        arguments["use_cpu"] = True
    if options.report:
        for folder in HEAD_CONFIGS if job.has_heads else [""]:
            check_report_folder(Path(options.report, folder).expanduser())
    dialogues = read_to_answer(options, "test", "dev", prose=job.reads_prose)
    with opening(options.model):
        model, tokenizer = job.model().from_pretrained(options.model), job.tokenizer().from_pretrained(options.model)
    if "schema" in arguments:
        model.set_schema(arguments.pop("schema"))
    with TemporaryDirectory() as unused:
        args = arguments_from_flags(job, output_dir=unused, **job.evaluation, **arguments)
        plain = job.trainer()
        trainer_class = type(plain.__name__, (KeepsEvaluation, plain), {}) if options.report else plain
        trainer = trainer_class(model=in_dtype(model, options.dtype), args=args, processing_class=tokenizer)
        metrics = scores(trainer, dialogues, "test")
    if trainer.is_world_process_zero():
        print(json.dumps(metrics))
        if options.report:
            _report(options, job, trainer, metrics, dialogues)


def _report(
    options: argparse.Namespace, job: Job, trainer: KeepsEvaluation, metrics: Mapping[str, float], dialogues: Records
) -> None:
    """A model with several heads gets a folder for each."""
    root, data = Path(options.report).expanduser(), ", ".join(Path(each).name for each in options.data)

    def write(folder: Path, scores: Mapping[str, float], review: Review, records: Records) -> None:
        write_report(folder, Path(options.model).resolve().name, data, scores, review, in_memory(records))
        logger.info("Wrote %s, with %s and %s beside it.", folder / PAGE, ERRORS, LABELS)

    if not job.has_heads:
        write(root, metrics, job.review()(trainer, trainer.evaluated) if job.review else Review("label", []), dialogues)
        return
    parts = cast(MultiTaskExamples, trainer.examples).parts
    for name, evaluated in trainer.evaluated_by_head(trainer.evaluated).items():
        own = {key.removeprefix(f"{name}_"): value for key, value in metrics.items() if key.startswith(f"{name}_")}
        own |= {OVERLAP: metrics[OVERLAP]} if OVERLAP in metrics else {}
        if review := JOBS[name].review:
            write(root / name, own, review()(trainer.trainers[name], evaluated), in_memory(parts[name].dialogues))
