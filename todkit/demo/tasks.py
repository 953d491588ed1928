"""What the Tasks tab shows after a turn."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

from ..configuration.schema import Schema
from ..dialogue import Message
from ..inference.pipeline import BasePipeline, TaskPipeline
from ..inference.processors.base import Processor
from ..jobs import JOBS

SUGGESTIONS = 3


class Card(TypedDict):
    job: str
    title: str
    turn: int | None  # the message that the answer is for, if the job has answered any
    for_reply: bool  # the answer describes the assistant's reply to that message, and not the message
    answer: dict[str, object]


class Results(TypedDict):
    cards: list[Card]
    truncated: bool  # a model left part of the last message unread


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

    def blank_cards(self) -> list[Card]:
        return [self._card(job, [], each.empty_answer({})) for job, each in self.processors.items()]

    def results(self, messages: Sequence[Message], schema: Schema | None = None) -> Results:
        answers: dict[str, Mapping[str, object]] = {}
        for name, pipe in self.pipelines.items():
            processors = processors_of(name, pipe)
            options: dict[str, object] = {"top_k": SUGGESTIONS} if "response" in processors else {}
            if schema and any(map(_reads_schemas, processors.values())):
                options["schema"] = schema
            answers |= dict.fromkeys(processors, pipe(messages, **options))
        cards = [self._card(job, [each["role"] for each in messages], answers[job]) for job in self.processors]
        is_cut = (card["turn"] == len(messages) - 1 and "truncated" in answers[card["job"]] for card in cards)
        return {"cards": cards, "truncated": any(is_cut)}

    def _card(self, job: str, roles: Sequence[str], answer: Mapping[str, object]) -> Card:
        processor = self.processors[job]
        return {
            "job": job,
            "title": JOBS[job].title or job.capitalize(),
            "turn": max(processor.answered_turns(roles), default=None),
            "for_reply": JOBS[job].answers_for_reply,
            "answer": {key: answer[key] for key in processor.empty_answer({})},  # several heads may share one answer
        }
