"""`todkit evaluate`"""

import argparse
import json
from tempfile import TemporaryDirectory

from ..errors import UsageError
from ..export.onnx_models import is_onnx_export
from ..loading import identify, opening
from ..pipelines.precision import in_dtype
from .answering import own_flags
from .data import read_to_answer
from .training import arguments_from_flags, scores


def run(parser: argparse.ArgumentParser, words: list[str]) -> None:
    options = parser.parse_intermixed_args(words)
    job = identify(options.model)
    if is_onnx_export(options.model):
        raise UsageError(f"{options.model} is an ONNX export. Evaluate the checkpoint that it was made from.")
    arguments = {"eval_alpha" if flag == "alpha" else flag: value for flag, value in own_flags(options, job).items()}
    if options.dtype == "int8":
        arguments["use_cpu"] = True
    dialogues = read_to_answer(options, "test", "dev", prose=job.reads_prose)
    with opening(options.model):
        model, tokenizer = job.model().from_pretrained(options.model), job.tokenizer().from_pretrained(options.model)
    with TemporaryDirectory() as unused:
        args = arguments_from_flags(job, output_dir=unused, **job.evaluation, **arguments)
        trainer = job.trainer()(model=in_dtype(model, options.dtype), args=args, processing_class=tokenizer)
        metrics = scores(trainer, dialogues, "test")
    if trainer.is_world_process_zero():
        print(json.dumps(metrics))
