"""What the Tasks tab shows after a turn."""

from collections.abc import Mapping, Sequence

from ..configuration.schema import Schema
from ..dialogue import Message
from ..inference.answers import Answer
from ..inference.pipeline import BasePipeline, TaskPipeline
from ..inference.predictor import DialogueState
from ..inference.processors.base import Processor
from ..jobs import JOBS

SUGGESTIONS = 3


def processors_of(job: str, pipe: BasePipeline) -> dict[str, Processor]:
    """Return the processors of a job's pipeline, each by the job that it does."""
    processors = getattr(pipe.model, "processors", {})
    return processors if JOBS[job].has_heads else dict(zip([job], processors.values(), strict=False))


def _reads_schemas(processor: Processor) -> bool:
    return getattr(processor, "reads_schemas", False)


class Tasks:
    """The task pipelines among some that are keyed by job. It keeps nothing of a conversation."""

    def __init__(self, pipelines: Mapping[str, BasePipeline]) -> None:
        self.pipelines = {job: pipe for job, pipe in pipelines.items() if isinstance(pipe, TaskPipeline)}
        found = {job: each for name, pipe in self.pipelines.items() for job, each in processors_of(name, pipe).items()}
        self.processors = {job: found[job] for job in JOBS if job in found}

    @property
    def own_schema(self) -> Schema | None:
        """The slots that are tracked until a visitor gives others, or None if no model takes a schema."""
        return next((each.config.schema or {} for each in self.processors.values() if _reads_schemas(each)), None)

    def results(self, messages: Sequence[Message], schema: Schema | None = None) -> dict[str, object]:
        """Return each job's card, and whether a model left part of the last message unread, or has no tokens for it."""
        latest: dict[str, Mapping[int, Answer]] = {}  # each job's last answer, by the message that it is for
        unreadable = False
        for name, pipe in self.pipelines.items():
            processors, predictor = processors_of(name, pipe), pipe.predictor
            given: dict[str, object] = {"top_k": SUGGESTIONS} if "response" in processors else {}
            given |= {"details": True} if "dst" in processors else {}
            unreadable |= pipe.tokenizer.unk_token_id in predictor.encode_turns(messages[-1:])[-1].ids
            if any(map(_reads_schemas, processors.values())):
                given["schema"] = schema
            options = predictor.prepare(pipe.with_defaults(given))
            (state,) = predictor.advance([predictor.plan(DialogueState(), messages, options)], options)
            latest |= {job: state.answers[each.name] for job, each in processors.items()}
        truncated = any("truncated" in own.get(len(messages) - 1, {}) for own in latest.values())
        cards = [self.card(job, latest[job]) for job in self.processors]
        return {"cards": cards, "truncated": truncated, "unreadable": unreadable}

    def card(self, job: str, answers: Mapping[int, Mapping[str, object]]) -> dict[str, object]:
        """Return the card for a job's latest answer, or a blank one."""
        turn, empty = max(answers, default=None), self.processors[job].empty_answer({})
        return {
            "job": job,
            "title": JOBS[job].title or job.capitalize(),
            "turn": turn,
            "for_reply": JOBS[job].answers_for_reply,  # the answer describes the assistant's reply to that turn
            "answer": empty if turn is None else {key: answers[turn][key] for key in empty},
            "details": {key: each for key, each in answers.get(turn or 0, {}).items() if key in ("slots", "unset")},
        }
