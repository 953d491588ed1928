"""`todkit pretrain` and `todkit train`"""

import argparse
from contextlib import suppress
from dataclasses import Field, fields
from functools import partial, reduce
from operator import or_
from types import UnionType
from typing import Union, get_args, get_origin

from pydantic import TypeAdapter, ValidationError

from .. import training
from ..errors import DataError
from ..inference.schema_files import read_schema
from ..jobs import JOBS
from ..trainers.flags import flag_names
from .printing import print_json

_FLAG_TYPES = {bool: "true or false", int: "a whole number", float: "a number", str: "a name"}
_FLAG_TYPES |= {dict: "a JSON object or a=b,c=d", list: "a list, as in a,b"}


def _types_of(field: Field[object]) -> list[type]:
    members = get_args(field.type) if get_origin(field.type) in (Union, UnionType) else [field.type]
    types = {get_origin(member) or member for member in members}
    if field.name == "resume_from_checkpoint":  # alone, it means the last checkpoint in the output folder
        types.add(bool)
    if field.name.endswith("_kwargs"):  # their text is JSON, never a name
        types.discard(str)
    return [each for each in (*_FLAG_TYPES, type(None)) if each in types]


def _parse(types: list[type], text: str) -> object:
    """Read a flag's value as JSON, or else as a word such as `yes`, or else as `a,b` or `a=b,c=d`."""
    adapter = TypeAdapter[object](reduce(or_, types))
    with suppress(ValidationError):
        return adapter.validate_json("null" if text == "None" else text)
    pairs = (
        [dict(each.split("=", 1) for each in text.split(","))] if all("=" in each for each in text.split(",")) else []
    )
    for value in (text, text.split(","), *pairs):
        with suppress(ValidationError):
            return adapter.validate_python(value)
    expected, hint = " or ".join(filter(None, map(_FLAG_TYPES.get, types))), "; put DATA before the flags"
    raise argparse.ArgumentTypeError(f"expected {expected}, not {text!r}{hint if bool in types else ''}")


def add_job_flags(parser: argparse.ArgumentParser, words: list[str]) -> None:
    """Add a flag for each field of the job's training arguments and config. A flag that is not given sets nothing."""
    # The job decides which flags exist, so it is found before they are parsed. A flag's value may look like one.
    is_value = [False, *(word.startswith("--") and "=" not in word for word in words)]
    named = sorted((is_value[place], place, word) for place, word in enumerate(words) if word in JOBS)
    job = JOBS[parser.get_default("job") or (named[0][2] if named else parser.parse_args(words).job)]
    add_flag = partial(parser.add_argument, default=argparse.SUPPRESS, help=argparse.SUPPRESS)
    for owner, names in zip((job.trainer().arguments_class, job.config()), flag_names(job), strict=True):
        for field in fields(owner):
            if field.name in names and f"--{field.name}" not in parser._option_string_actions:
                spellings, types = {f"--{field.name}", f"--{field.name.replace('_', '-')}"}, _types_of(field)
                flag = add_flag(*sorted(spellings), dest=field.name, type=partial(_parse, types))
                if bool in types:
                    flag.nargs, flag.const = "?", True
    if job.has_heads:
        add_flag("--oos_label")
        add_flag("--multi_intent", "--multi-intent", type=partial(_parse, [bool]), nargs="?", const=True)


def train(options: argparse.Namespace) -> None:
    if vars(options).get("schema") and not options.data:
        try:
            read_schema(*options.schema)
        except DataError as error:
            raise DataError(f"{error} Every file after --schema is read as one, so put DATA before it.") from None
    options.data = options.data or None
    training.train(**vars(options), on_report=partial(print_json, flush=True))
