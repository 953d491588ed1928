"""`todkit predict`"""

import argparse
import logging
from collections.abc import Mapping, Sequence

from ..dialogue import Record
from ..errors import DataError
from ..inference.answers import Answer
from ..inference.pipeline import BasePipeline, TaskPipeline
from ..jobs import Job, job_of
from ..loading import load
from ..tokenization.personas import persona_of
from .answering import own_flags, read_to_answer
from .printing import print_json

logger = logging.getLogger(__name__)

_BATCH_SIZE = 16


def _before_last_reply(record: Record) -> Record:
    """Drop a closing assistant turn, so that the model answers in its place and in its speaker's persona."""
    *context, last = record["messages"]
    if not context or last["role"] != "assistant":
        return record
    personas = {**(record["personas"] or {}), "assistant": persona_of(record, last)}
    return {**record, "messages": context, "personas": personas}


def _labels_of_all(messages: Sequence[Mapping[str, object]], turn: int, answer: Answer) -> dict[str, object]:
    """Return the true label for each key of a multi-task answer. A user turn's acts may be the turn's before it."""
    own = {key: each[key] for each in messages[max(turn - 1, 0) : turn] for key in ("acts",) if key in each}
    own |= {key: value for key, value in messages[turn].items() if key in ("intent", "entities", "state", "acts")}
    if turn + 1 < len(messages) and messages[turn + 1]["role"] == "assistant":
        own["responses"] = messages[turn + 1]["content"]
    return {key: value for key, value in own.items() if key in answer}


def _with_input(answer: Answer, record: Record, turn: int | None, job: Job) -> dict[str, object]:
    """Return the answer, after the text of the turn that it is for and that turn's true label."""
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


def _last_answered(pipe: BasePipeline, question: Record) -> int | None:
    roles = [message["role"] for message in question["messages"]]
    if not isinstance(pipe, TaskPipeline):
        return len(roles) - 1
    processors = pipe.predictor.processors.values()
    return max((turn for each in processors for turn in each.answered_turns(roles)), default=None)


def predict(options: argparse.Namespace) -> None:
    pipe = load(options.model, dtype=options.dtype, batch_size=_BATCH_SIZE)
    job = job_of(pipe.model.config.to_dict())
    assert job, "`load` gives a model of ours"
    given = own_flags(options, job)
    dialogues = list(read_to_answer(options, "test", "dev", "train", or_texts=True))
    for number, record in enumerate(dialogues, 1):
        if not record["messages"]:
            raise DataError(f"Dialogue {number} has no message, so there is nothing to answer. Remove it.")
    questions = list(map(_before_last_reply, dialogues)) if job.answers_for_reply else dialogues
    if count := sum(new is not old for new, old in zip(questions, dialogues, strict=True)):
        logger.info("%d dialogues end with the assistant: answering in place of that turn.", count)
    rows = zip(dialogues, questions, pipe(iter(questions), **given), strict=True)
    for number, (record, question, answer) in enumerate(rows, 1):
        if options.with_input:
            shown = _with_input(answer, record, _last_answered(pipe, question), job)
            print_json({"id": record["id"] or str(number), **shown}, flush=True)
        else:
            print_json({**({} if record["id"] is None else {"id": record["id"]}), **answer}, flush=True)
