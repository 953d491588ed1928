"""What the models answer."""

from typing import NotRequired, TypedDict

import numpy as np

from ..dialogue import Entity


class Reply(TypedDict):
    text: str
    score: float


class RankedIntent(TypedDict):
    intent: str
    score: float


class FoundEntity(Entity):
    score: float
    source: NotRequired[str]  # `lookup`, `pattern` or `builtin`, if the tagger did not find it
    resolved: NotRequired[object]  # the value, if its kind has a type


class Place(TypedDict):
    """A span of a message's text."""

    turn: int
    start: int
    end: int


class SlotDetails(TypedDict):
    score: float  # the probability of the slot's value
    turn: int  # the user turn that set it
    start: int | None  # where that turn says the value
    end: int | None
    resolved: NotRequired[object]  # the value, if the slot has a type
    source: NotRequired[Place]  # where an earlier message says it, if it was copied from there


class Answer(TypedDict, total=False):
    """Each task gives its own keys."""

    intent: str | None
    score: float
    intents: list[RankedIntent]
    fallback: bool  # only from a server, where the score was under its `min_score`
    ranking: list[RankedIntent]
    entities: list[FoundEntity]
    acts: list[str]
    state: dict[str, str]
    slots: dict[str, SlotDetails]
    unset: list[str]  # the slots of a schema that the state lacks
    responses: list[Reply]
    response: str
    alpha: float
    fact: str | None  # the persona's, which the response carries
    embedding: list[float]
    turns: list["Answer"]  # in place of the others, when every turn is answered
    turn: int  # in each of those
    truncated: bool  # only where part of the turn, or of a persona, went unread
    raw: np.ndarray | dict[str, float]  # for evaluation: the scores that one task's answer came from
