"""TOD-BERT's models, with two caches that spare a conversation its history.

One holds the `DialogueState` after each request, so only the later turns are answered. The other holds the encoder's
states, so only the later exchanges are encoded. Each is found by its content and is never changed, so a dialogue may
fork, and a miss in either only costs time.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import cast

from cachetools import LRUCache

from ...configuration.schema import tidy_schema
from ...dialogue import Message, whole_text
from ...inference.pipeline import TaskPipeline
from ...inference.predictor import DialogueState, Step
from ...inference.processors.base import Options
from ..limits import SLOTS_PER_TOKEN, Limits
from .engine import Engine, Plan, Question, Result

_MARKERS, _MAX_TOKENS_PER_CHARACTER = 3, 4  # tokens before a text; one for each byte of UTF-8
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
            self.intents, self.oos_label = intent.labels, intent.config.oos_label
        self._dialogues = LRUCache[bytes, DialogueState](room // _DIALOGUE_SHARE, _bytes_of)
        self._states = self.predictor.backend.new_cache(room - room // _DIALOGUE_SHARE) if room else None

    @property
    def cache_bytes(self) -> int:
        return int(self._dialogues.currsize) + (self._states.nbytes if self._states else 0)

    @property
    def reused_tokens(self) -> int:
        return self._states.reused_tokens if self._states else 0

    def plan(self, question: Question) -> TaskPlan:
        """The cost is checked before any encoding, and as if nothing were cached, so that each replica agrees."""
        messages, schema = (
            self.predictor.messages_of(question.dialogue),
            tidy_schema(question.options.get("schema", {})),
        )
        texts = [f"{name} {slot['description']}" for name, slot in schema.items()]
        texts += {value for slot in schema.values() for value in slot.get("values", ())}
        texts += cast(list[str], question.options.get("candidates", ()))
        weight, fixed = 1 + len(schema) / SLOTS_PER_TOKEN, self._tokens_in(texts)
        said = [message["content"] for message in messages]
        if (
            fixed + weight * sum(_MAX_TOKENS_PER_CHARACTER * len(text) + _MARKERS for text in said)
            > self.limits.max_tokens
        ):
            self.check_cost(fixed + int(weight * self._tokens_in(said)))
        options = self.predictor.prepare(self.pipe.with_defaults(question.options))
        keys = {} if isinstance(question.dialogue, str) else self._prefix_keys(question, messages)
        state = next(filter(None, map(self._dialogues.get, reversed(keys.values()))), DialogueState())
        step = self.predictor.plan(state, messages[state.length :], options)
        self.check_cost(fixed + (tokens := int(weight * step.tokens)))  # some models read a turn more than once
        return TaskPlan(question, tokens, options, step, keys.get(len(messages)))

    def _tokens_in(self, texts: Sequence[str]) -> int:
        if not texts:
            return 0
        encoded = self.predictor.encoder.backend.encode(whole_text(" ".join(texts)), add_special_tokens=False)
        return len(encoded) + _MARKERS * len(texts)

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
