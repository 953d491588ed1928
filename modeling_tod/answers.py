"""What the models answer."""

from typing import TypedDict


class Reply(TypedDict):
    text: str
    score: float


class RankedIntent(TypedDict):
    intent: str
    score: float


class Answer(TypedDict, total=False):
    """Each task gives its own keys."""

    intent: str | None
    score: float
    ranking: list[RankedIntent]
    acts: list[str]
    state: dict[str, str]
    responses: list[Reply]
    response: str
    alpha: float
    embedding: list[float]
    turns: list["Answer"]  # in place of the others, when every turn is answered
    turn: int  # in each of those


class Reading(Answer, total=False):
    """What one turn shows. For most tasks that is the answer already."""

    written: dict[str, tuple[float, list[tuple[str, float]]]]  # slot -> its gate, and its likeliest values


Memory = dict[str, dict[str, float]]  # slot -> the probabilities of its likeliest values
