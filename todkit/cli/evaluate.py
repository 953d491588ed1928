"""`todkit evaluate`"""

import argparse
import json
from tempfile import TemporaryDirectory

from transformers import AutoTokenizer

from .checkpoints import identify
from .data import read_to_answer
from .training import scores


def run(parser: argparse.ArgumentParser, words: list[str]) -> None:
    options = parser.parse_intermixed_args(words)
    kind, given = identify(options)
    dialogues = read_to_answer(options, "test", "dev", read=kind.read)
    arguments = {"eval_alpha" if flag == "alpha" else flag: value for flag, value in given.items()}
    with TemporaryDirectory() as unused:
        trainer = kind.trainer(
            model=kind.loader.from_pretrained(options.model),
            args=kind.trainer.arguments_class(unused, **kind.evaluation, **arguments),
            processing_class=AutoTokenizer.from_pretrained(options.model),
        )
        metrics = scores(trainer, dialogues, "test")
    if trainer.is_world_process_zero():
        print(json.dumps(metrics))
