"""`todkit pretrain` and `todkit train`"""

import argparse
from functools import partial

from .. import training
from ..errors import DataError
from ..inference.schema_files import read_schema
from ..jobs import JOBS, Job
from ..trainers.flags import flag_names
from .field_flags import add_field_flags
from .files import print_json


def pretrain(parser: argparse.ArgumentParser, words: list[str], job: Job = JOBS["pretrain"]) -> None:
    for owner, names in zip((job.trainer().arguments_class, job.config()), flag_names(job), strict=True):
        add_field_flags(parser, owner, names)
    if job.has_heads:
        parser.add_argument("--oos_label", help=argparse.SUPPRESS)
    flags = vars(parser.parse_intermixed_args(words)) | {"job": job.name}
    if flags.get("schema") and not flags["data"]:
        try:
            read_schema(*flags["schema"])
        except DataError as error:
            raise DataError(f"{error} Every file after --schema is read as one, so put DATA before it.") from None
    training.train(**flags | {"data": flags["data"] or None}, on_report=partial(print_json, flush=True))


def train(parser: argparse.ArgumentParser, words: list[str]) -> None:
    # The job decides which flags exist, so it is found before they are parsed. A flag's value may look like one.
    is_value = [False, *(word.startswith("--") and "=" not in word for word in words)]
    named = sorted((is_value[place], place, word) for place, word in enumerate(words) if word in JOBS)
    pretrain(parser, words, JOBS[named[0][2] if named else parser.parse_args(words).job])
