"""`todkit export`"""

import argparse
import json

from transformers.utils.logging import disable_progress_bar

from ..export.formats import export_model
from .checkpoints import check_model_name


def run(parser: argparse.ArgumentParser, words: list[str]) -> None:
    options = parser.parse_intermixed_args(words)
    check_model_name(options.model)
    disable_progress_bar()
    print(json.dumps(export_model(options.model, options.output_dir, options.format, options.int8)))
