"""`todkit evaluate`, `predict` and `export`, and the flags that only some jobs take."""

import argparse
import json
import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from transformers import PreTrainedModel

from ..configuration.multitask import HEAD_CONFIGS
from ..dialogue import Json, Record
from ..errors import DataError, UsageError
from ..evaluation.reports.errors import ERRORS, LABELS, check_report_folder, write_report
from ..evaluation.reports.files import PAGE
from ..evaluation.reports.outcomes import Review
from ..export.formats import export_model
from ..export.onnx_models import is_onnx_export
from ..jobs import JOBS, Job, job_of
from ..loading import identify, load, opening
from ..modeling_tod.answers import Answer
from ..pipelines.precision import in_dtype
from ..pipelines.schemas import read_schema
from ..tokenization.personas import as_persona, persona_of, read_persona
from ..trainers.data.examples import in_memory
from ..trainers.data.multitask_examples import MultiTaskExamples
from ..trainers.reviews import KeepsEvaluation
from .data import Records, read_to_answer
from .files import print_json
from .training import arguments_from_flags, scores

logger = logging.getLogger(__name__)

_BATCH_SIZE = 16


def own_flags(options: argparse.Namespace, job: Job) -> dict[str, Json]:
    """The values of those of the job's own flags that were given."""
    special = {flag for each in JOBS.values() for flag in each.answer_flags}
    given = {flag: value for flag, value in vars(options).items() if flag in special and value is not None}
    if foreign := given.keys() - set(job.answer_flags):
        raise UsageError(f"--{min(foreign)} does not apply to {options.model}, which is a {job.task} model.")
    if "persona" in given:
        given["persona"] = parse_persona(given["persona"])
    if "schema" in given:
        given["schema"] = read_schema(*given["schema"])
    return given


def parse_persona(text: str) -> dict[str, list[str]]:
    """JSON, or text as `read_persona` takes it, or a file of either."""
    try:
        if text.endswith((".json", ".jsonl", ".txt")):
            text = Path(text).read_text(encoding="utf-8-sig")
        text.encode()  # a shell passes on bytes that are no text
        return as_persona(json.loads(text)) if text.lstrip().startswith(("{", "[")) else read_persona(text)
    except json.JSONDecodeError as error:
        raise UsageError(f"The persona is broken JSON: {error}.") from None
    except UnicodeError:
        raise UsageError("The persona is not UTF-8 text. Save or type it in that encoding.") from None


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
        if review := JOBS[name].review:
            write(root / name, own, review()(trainer.trainers[name], evaluated), in_memory(parts[name].dialogues))


def _before_last_reply(record: Record) -> Record:
    """Logs and test sets end with the true reply. The model's takes its place, in its speaker's persona."""
    *context, last = record["messages"]
    if not context or last["role"] != "assistant":
        return record
    personas = {**(record["personas"] or {}), "assistant": persona_of(record, last)}
    return {**record, "messages": context, "personas": personas}


def _labels_of_all(messages: Sequence[Mapping[str, object]], turn: int, answer: Answer) -> dict[str, object]:
    """The true label for each key of a multi-task answer. A user turn's acts may be those of the turn before it."""
    own = {key: each[key] for each in messages[max(turn - 1, 0) : turn] for key in ("acts",) if key in each}
    own |= {key: value for key, value in messages[turn].items() if key in ("intent", "entities", "state", "acts")}
    if turn + 1 < len(messages) and messages[turn + 1]["role"] == "assistant":
        own["responses"] = messages[turn + 1]["content"]
    return {key: value for key, value in own.items() if key in answer}


def _with_input(answer: Answer, record: Record, turn: int | None, job: Job) -> dict[str, object]:
    """The answer, after the text of the turn that it is for and that turn's true label."""
    messages: Sequence[Mapping[str, object]] = record["messages"]
    if "turns" in answer:
        return {"turns": [_with_input(each, record, each["turn"], job) for each in answer["turns"]]}
    if turn is None:
        return {"text": None, "label": None, **answer}
    labelled = messages[turn]
    if job.has_heads:
        return {"text": labelled["content"], "label": _labels_of_all(messages, turn, answer), **answer}
    if job.answers_for_reply:
        labelled = next((each for each in messages[turn + 1 : turn + 2] if each["role"] == "assistant"), {})
    return {"text": messages[turn]["content"], "label": job.label_key and labelled.get(job.label_key), **answer}


def _last_answered(model: PreTrainedModel, question: Record) -> int | None:
    roles = [message["role"] for message in question["messages"]]
    return max(model.answered_turns(roles), default=None) if hasattr(model, "answered_turns") else len(roles) - 1


def predict(parser: argparse.ArgumentParser, words: list[str]) -> None:
    parser.set_defaults(keep_blank=True)  # line n of the output answers line n of a file of texts
    options = parser.parse_intermixed_args(words)
    pipe = load(options.model, dtype=options.dtype, batch_size=_BATCH_SIZE)
    job = job_of(pipe.model.config.to_dict())
    assert job, "`load` gives a model of ours"
    given = own_flags(options, job)
    try:
        dialogues = list(read_to_answer(options, "test", "dev", "train"))
    except DataError as error:
        if options.format is None and all(map(os.path.isfile, options.data)):
            error.args = (f"{error} For texts with no labels, one a row or a line, add --format texts.",)
        raise
    for number, record in enumerate(dialogues, 1):
        if not record["messages"]:
            raise DataError(f"Dialogue {number} has no message, so there is nothing to answer. Remove it.")
    questions = list(map(_before_last_reply, dialogues)) if job.answers_for_reply else dialogues
    if count := sum(new is not old for new, old in zip(questions, dialogues, strict=True)):
        logger.info("%d dialogues end with the assistant: answering in place of that turn.", count)
    rows = zip(dialogues, questions, pipe(iter(questions), **given), strict=True)
    for number, (record, question, answer) in enumerate(rows, 1):
        if options.with_input:
            shown = _with_input(answer, record, _last_answered(pipe.model, question), job)
            print_json({"id": record["id"] or str(number), **shown}, flush=True)
        else:
            print_json({**({} if record["id"] is None else {"id": record["id"]}), **answer}, flush=True)


def export(parser: argparse.ArgumentParser, words: list[str]) -> None:
    options = parser.parse_intermixed_args(words)
    with opening(options.model):
        print(json.dumps(export_model(options.model, options.output_dir, options.format, options.int8)))
