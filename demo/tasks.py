"""What the Tasks tab shows after a turn."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

from ..configuration.schema import Schema
from ..dialogue import Message
from ..jobs import JOBS
from ..modeling_tod.task import TodBertTaskModel
from ..pipelines.tasks import TaskPipeline
from .heads import heads_of

SUGGESTIONS = 3


class Card(TypedDict):
    job: str
    title: str
    turn: int | None  # the message that the answer is for, if the job has answered any
    for_reply: bool  # the answer describes the assistant's reply to that message, and not the message
    answer: dict[str, object]


class Cut(TypedDict):
    """How many tokens a turn has, and how many of its last ones a model read."""

    tokens: int
    read: int


class Results(TypedDict):
    cards: list[Card]
    cut: Cut | None


class Tasks:
    """Task pipelines, by job. It keeps nothing of a conversation."""

    def __init__(self, pipelines: Mapping[str, TaskPipeline]) -> None:
        self.pipelines = pipelines
        heads = {job: head for name, pipe in pipelines.items() for job, head in heads_of(name, pipe).items()}
        self.heads = {job: heads[job] for job in JOBS if job in heads}

    @property
    def own_schema(self) -> Schema | None:
        """The slots that are tracked until a visitor gives others, or None if no model takes a schema."""
        return next((head.config.schema or {} for head in self.heads.values() if _reads_schemas(head)), None)

    def blank_cards(self) -> list[Card]:
        return [self._card(job, [], head.no_answer()) for job, head in self.heads.items()]

    def results(self, messages: Sequence[Message], schema: Schema | None = None) -> Results:
        """Every job's answer, and the worst cut that a model made in the last message."""
        answers: dict[str, Mapping[str, object]] = {}
        for name, pipe in self.pipelines.items():
            heads = heads_of(name, pipe)
            options: dict[str, object] = {"top_k": SUGGESTIONS} if "response" in heads else {}
            if schema and any(map(_reads_schemas, heads.values())):
                options["schema"] = schema
            answers |= dict.fromkeys(heads, pipe(messages, **options))
        cuts = filter(None, (_cut(pipe, messages) for pipe in self.pipelines.values()))
        return {
            "cards": [self._card(job, [each["role"] for each in messages], answers[job]) for job in self.heads],
            "cut": min(cuts, key=lambda cut: cut["read"] / cut["tokens"], default=None),
        }

    def _card(self, job: str, roles: Sequence[str], answer: Mapping[str, object]) -> Card:
        head = self.heads[job]
        return {
            "job": job,
            "title": JOBS[job].title or job.capitalize(),
            "turn": max(head.answered_turns(roles), default=None),
            "for_reply": JOBS[job].answers_for_reply,
            "answer": {key: answer[key] for key in head.no_answer()},  # several heads may share one answer
        }


def _reads_schemas(head: TodBertTaskModel) -> bool:
    return getattr(head, "reads_schemas", False)


def _cut(pipe: TaskPipeline, messages: Sequence[Message]) -> Cut | None:
    """The model's own windows say what it reads, as the room for a turn also depends on the turn before it."""
    turns = pipe.model.encode_turns(pipe.tokenizer, messages)
    (window,) = pipe.model.windows(pipe.tokenizer, turns, [turns[-1].index])
    tokens, read = len(turns[-1].offsets), len(window.turns[-1].offsets)
    return {"tokens": tokens, "read": read} if read < tokens else None
