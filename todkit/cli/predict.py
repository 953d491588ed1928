"""`todkit predict`"""

import argparse
import json
import os

from transformers import pipeline

from ..errors import DataError
from ..export.onnx_models import is_onnx_export, onnx_pipeline
from .checkpoints import identify
from .data import read_to_answer

_BATCH_SIZE = 16


def run(parser: argparse.ArgumentParser, words: list[str]) -> None:
    options = parser.parse_intermixed_args(words)
    kind, given = identify(options)
    try:
        dialogues = list(read_to_answer(options, "test", "dev", "train"))
    except DataError as error:
        if options.format is None and all(map(os.path.isfile, options.data)):
            error.args = (f"{error} For texts with no labels, one a row or a line, add --format texts.",)
        raise
    for number, record in enumerate(dialogues, 1):
        if not record["messages"]:
            raise DataError(f"Dialogue {number} has no message, so there is nothing to answer. Remove it.")
    model = onnx_pipeline(options.model) if is_onnx_export(options.model) else pipeline(kind.task, model=options.model)
    answers = model(iter(kind.to_answer(dialogues)), batch_size=_BATCH_SIZE, **given)
    for record, answer in zip(dialogues, answers, strict=True):
        named = {} if record["id"] is None else {"id": record["id"]}
        print(json.dumps(named | answer, ensure_ascii=False), flush=True)
