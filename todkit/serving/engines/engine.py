"""What a worker asks of a model."""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from ...dialogue import Dialogue, Json
from ...errors import UsageError
from ...inference.answers import Answer
from ...inference.pipeline import BasePipeline
from ..limits import Limits


class TooCostly(UsageError):
    """A question would take more work than the limits allow."""


@dataclass
class Question:
    """One request to one model. Its options are plain values, and never name a file."""

    dialogue: Dialogue
    options: dict[str, Json] = field(default_factory=dict)
    stop: Sequence[str] = ()  # a reply ends before the first of these texts
    on_text: Callable[[str], object] | None = None  # is given a reply piece by piece, in the worker's thread
    is_abandoned: bool = False  # nobody waits for the answer any more


class Result(NamedTuple):
    answer: Answer
    # The rest is for a written reply.
    prompt_tokens: int = 0
    reply_tokens: int = 0
    is_cut: bool = False  # by the limit on its length


@dataclass
class Plan:
    """A question that was read, and what it will cost."""

    question: Question
    tokens: int


P = TypeVar("P", bound=Plan)


class Engine(Generic[P]):
    """Answers as its pipeline would. Only its worker's thread calls `plan` and `answer`."""

    options: tuple[str, ...]  # that a question may have
    keys: tuple[str, ...]  # of an answer
    builtin_kinds: Collection[str] = ()
    intents: Sequence[str] = ()
    oos_label: str | None = None  # the intent that stands for out of scope

    def __init__(self, pipe: BasePipeline, limits: Limits) -> None:
        self.pipe, self.model, self.tokenizer, self.limits = pipe, pipe.model, pipe.tokenizer, limits

    @property
    def cache_bytes(self) -> int:
        return 0

    @property
    def reused_tokens(self) -> int:
        return 0

    @property
    def trial_options(self) -> dict[str, Json]:
        """Those of the question that shows whether a new model works."""
        return {}

    def check_cost(self, tokens: int) -> None:
        if tokens > self.limits.max_tokens:
            raise TooCostly(
                f"The request costs {tokens} tokens or more, and the limit is {self.limits.max_tokens}. "
                "Send less text, save the replies or the schema with the model, or raise --max_tokens."
            )

    def group(self, question: Question) -> str:
        """Questions can be answered together if this is equal."""
        return json.dumps(question.options, sort_keys=True)

    def plan(self, question: Question) -> P:
        raise NotImplementedError

    def answer(self, plans: Sequence[P]) -> list[Result]:
        """The plans are of one group. If this raises, each can still be answered alone."""
        raise NotImplementedError
