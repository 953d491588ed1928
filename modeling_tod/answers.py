"""What the models answer."""

from typing import NamedTuple, NotRequired, TypedDict

from ..dialogue import Entity


class Reply(TypedDict):
    text: str
    score: float


class RankedIntent(TypedDict):
    intent: str
    score: float


class FoundEntity(Entity):
    score: float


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
    source: NotRequired[Place]  # where an earlier message says it, if it was copied from there


class Answer(TypedDict, total=False):
    """Each task gives its own keys."""

    intent: str | None
    score: float
    ranking: list[RankedIntent]
    entities: list[FoundEntity]
    acts: list[str]
    state: dict[str, str]
    slots: dict[str, SlotDetails]
    responses: list[Reply]
    response: str
    alpha: float
    embedding: list[float]
    turns: list["Answer"]  # in place of the others, when every turn is answered
    turn: int  # in each of those


Written = tuple[str, float, Place | None]  # a value, its probability, and where it was read


class Reading(Answer, total=False):
    """What one turn shows. For most tasks that is the answer already."""

    written: dict[str, tuple[float, list[Written]]]  # slot -> its gate, and its likeliest values
    details: bool  # whether the answer is to have `slots`
    parts: dict[str, "Reading"]  # of several heads, by job
    start: Answer  # their answer before any turn, or nothing where each turn's stands alone


class Belief(NamedTuple):
    """What is held of one slot."""

    chances: dict[str, float]  # of its likeliest values, the best first
    turn: int  # since which the best one has led
    place: Place | None  # where that turn read it

    @property
    def value(self) -> str:
        return next(iter(self.chances))


Memory = dict[str, Belief]  # by slot
