"""The flags of `evaluate`, `predict` and `chat` that only some jobs take."""

import argparse
import json

from ..corpora.inputs import read_data
from ..corpora.options import ReadOptions
from ..corpora.persona_files import names_a_file
from ..corpora.splits import Records, join, take
from ..dialogue import Json
from ..errors import UsageError
from ..inference.persona_option import with_file_read
from ..inference.schema_files import read_schema
from ..jobs import JOBS, Job
from ..loading import find_export
from ..tokenization.personas import as_persona, read_persona
from .reading import read_options, read_or_as_texts

_FOR_EVERY_TASK = ("builtins", "now")


def own_flags(options: argparse.Namespace, job: Job) -> dict[str, Json]:
    """Return the job's own flags that were given, and refuse those of other jobs."""
    special = {flag for each in JOBS.values() for flag in each.answer_flags} | set(_FOR_EVERY_TASK)
    given = {flag: value for flag, value in vars(options).items() if flag in special and value is not None}
    if foreign := given.keys() - {*job.answer_flags, *_FOR_EVERY_TASK * job.is_task}:
        raise UsageError(f"--{min(foreign)} does not apply to {options.model}, which is a {job.task} model.")
    if "persona" in given:
        given["persona"] = parse_persona(given["persona"])
    if "schema" in given:
        given["schema"] = read_schema(*given["schema"])
    return given


def read_to_answer(options: argparse.Namespace, *splits: str, prose: bool = False, or_texts: bool = False) -> Records:
    """Return the dialogues of `evaluate` and `predict`: from each source, the first of these splits that it has."""
    cache = not find_export(options.model, {})  # the cache needs Arrow, which an ONNX export does without

    def read(source: str, options: ReadOptions) -> Records:
        return read_data(source, *splits, options=options, prose=prose, cache=cache)

    how = read_options(options)
    records = join([read_or_as_texts(read, each, how) if or_texts else read(each, how) for each in options.data])
    return take(records, range(min(len(records), options.max_dialogues or len(records))))


def parse_persona(text: str) -> dict[str, list[str]]:
    """Read a persona from JSON, from text as `read_persona` takes it, or from a file."""
    if names_a_file(text):
        return as_persona(with_file_read(text))
    try:
        text.encode()  # a shell passes on bytes that are no text
        return as_persona(json.loads(text)) if text.lstrip().startswith(("{", "[")) else read_persona(text)
    except json.JSONDecodeError as error:
        raise UsageError(f"The persona is broken JSON: {error}.") from None
    except UnicodeError:
        raise UsageError("The persona is not UTF-8 text. Save or type it in that encoding.") from None
