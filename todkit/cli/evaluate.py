"""`todkit evaluate`"""

import argparse
import json
from tempfile import TemporaryDirectory

from transformers import AutoTokenizer
from transformers.utils.logging import disable_progress_bar

from ..modeling_tod.backbones import read_config
from ..modeling_tod.todbert import TodBertForPreTraining
from ..trainers.pretraining import TodBertPreTrainer
from .data import read_held_out
from .training import check_model_name, scores

_JOBS = {"todbert": (TodBertForPreTraining, TodBertPreTrainer)}


def run(parser: argparse.ArgumentParser, words: list[str]) -> None:
    options = parser.parse_intermixed_args(words)
    check_model_name(options.model)
    model_class, trainer_class = _JOBS[read_config(options.model, tuple(_JOBS))["model_type"]]
    dialogues = read_held_out(options.data, "test", "dev", format=options.format)
    disable_progress_bar()
    with TemporaryDirectory() as unused:
        trainer = trainer_class(
            model=model_class.from_pretrained(options.model),
            args=trainer_class.arguments_class(unused, per_device_eval_batch_size=32),
            processing_class=AutoTokenizer.from_pretrained(options.model),
        )
        print(json.dumps(scores(trainer, dialogues, "test")))
