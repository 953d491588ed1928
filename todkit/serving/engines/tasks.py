"""TOD-BERT's models, with two caches that spare a conversation its history.

One holds the `DialogueState` after each request, so only the later turns are answered. The other holds the encoder's
states, so only the later exchanges are encoded. Each is found by its content and is never changed, so a dialogue may
fork, and a miss in either only costs time.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

from cachetools import LRUCache

from ...dialogue import Message
from ...inference.pipeline import TaskPipeline
from ...inference.predictor import DialogueState, Step
from ...inference.processors.base import Options
from ..limits import Limits
from .engine import Engine, Plan, Question, Result

_DIALOGUE_SHARE = 8  # dialogue states get this fraction of the cache, and the encoder's states the rest
_TOKEN_BYTES, _CHARACTER_BYTES = 300, 8  # about what Python takes for a token, and for a character of a printed value


def _bytes_of(state: DialogueState) -> int:
    characters = len(repr((state.beliefs, state.answers))) + sum(len(turn.text) for turn in state.turns)
    return _CHARACTER_BYTES * characters + _TOKEN_BYTES * sum(len(turn.ids) for turn in state.turns)


@dataclass
class TaskPlan(Plan):
    options: Options
    step: Step
    key: bytes | None  # under which the dialogue's state is to be kept


class TaskEngine(Engine[TaskPlan]):
    pipe: TaskPipeline

    def __init__(self, pipe: TaskPipeline, limits: Limits) -> None:
        super().__init__(pipe, limits)
        room, self.predictor = limits.cache_mb * 2**20, pipe.predictor
        self.options = self.predictor.options
        self.keys = tuple(self.predictor.answer_of(DialogueState(), {}))
        self.builtin_kinds = self.predictor.rules.builtins.values()
        if intent := self.predictor.processors.get("intent"):
            self.oos_label = intent.config.oos_label
        self._dialogues = LRUCache[bytes, DialogueState](room // _DIALOGUE_SHARE, _bytes_of)
        self._states = self.predictor.backend.new_cache(room - room // _DIALOGUE_SHARE) if room else None

    @property
    def cache_bytes(self) -> int:
        return int(self._dialogues.currsize) + (self._states.nbytes if self._states else 0)

    @property
    def reused_tokens(self) -> int:
        return self._states.reused_tokens if self._states else 0

    def plan(self, question: Question) -> TaskPlan:
        options = self.predictor.prepare(self.pipe.with_defaults(question.options))
        messages = self.predictor.messages_of(question.dialogue)
        keys = {} if isinstance(question.dialogue, str) else self._prefix_keys(question, messages)
        state = next(filter(None, map(self._dialogues.get, reversed(keys.values()))), DialogueState())
        step = self.predictor.plan(state, messages[state.length :], options)
        return TaskPlan(question, step.tokens, options, step, keys.get(len(messages)))

    def _prefix_keys(self, question: Question, messages: Sequence[Message]) -> dict[int, bytes]:
        """Return a key for each prefix that ends with a user's message, by its length."""
        digest, keys = sha256(self.group(question).encode()), {}
        for length, message in enumerate(messages, 1):
            digest.update(ascii(message).encode())
            if message["role"] == "user":
                keys[length] = digest.digest()
        return keys

    def answer(self, plans: Sequence[TaskPlan]) -> list[Result]:
        # Nothing follows a lone text, and without a cache the encoder can skip most of its last layer.
        cache = None if all(isinstance(plan.question.dialogue, str) for plan in plans) else self._states
        steps, options = [plan.step for plan in plans], plans[0].options
        states = self.predictor.advance(steps, options, cache, max_tokens=self.limits.batch_tokens)
        for plan, state in zip(plans, states, strict=True):
            if plan.key and _bytes_of(state) <= self._dialogues.maxsize:
                self._dialogues[plan.key] = state
        return [Result(self.predictor.answer_of(state, options)) for state in states]
