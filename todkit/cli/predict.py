"""`todkit predict`"""

import argparse
import logging
import os

from ..dialogue import Record
from ..errors import DataError
from ..jobs import job_of
from ..loading import load
from ..tokenization.personas import persona_of
from .answering import own_flags
from .data import read_to_answer
from .reading import print_json

logger = logging.getLogger(__name__)

_BATCH_SIZE = 16


def _before_last_reply(record: Record) -> Record:
    """Logs and test sets end with the true reply. The model's takes its place, in its speaker's persona."""
    *context, last = record["messages"]
    if not context or last["role"] != "assistant":
        return record
    personas = {**(record["personas"] or {}), "assistant": persona_of(record, last)}
    return {**record, "messages": context, "personas": personas}


def run(parser: argparse.ArgumentParser, words: list[str]) -> None:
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
    for record, answer in zip(dialogues, pipe(iter(questions), **given), strict=True):
        print_json({**({} if record["id"] is None else {"id": record["id"]}), **answer}, flush=True)
