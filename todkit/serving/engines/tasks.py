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
from ...dialogue import Json, Message
from ...inference.pipeline import TaskPipeline
from ...inference.predictor import DialogueState, Step
from ...inference.processors.base import Options
from ...inference.processors.response import ResponseProcessor
from ...inference.processors.state import StateProcessor
from ..limits import SCORES_PER_TOKEN, SLOTS_PER_TOKEN, Limits
from .engine import Engine, Plan, Question, Result

_MARKERS, _MAX_TOKENS_PER_CHARACTER = 3, 4  # tokens before a text; one for each byte of UTF-8
_COUNTED_CHARACTERS = 4096  # at a time
_MAX_SCORES_AT_ONCE = 2**18  # of a tracker, which takes up to 1 KB for each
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

    @property
    def trial_options(self) -> dict[str, Json]:
        options: dict[str, Json] = {}
        for each in self.predictor.processors.values():
            if isinstance(each, ResponseProcessor) and each.index is None:
                options["candidates"] = ["Hello."]
            if isinstance(each, StateProcessor) and each.reads_schemas and not each.config.schema:
                options["schema"] = {"city": "where to go"}
        return options

    def plan(self, question: Question) -> TaskPlan:
        """The cost is checked before any encoding, and as if nothing were cached, so that each replica agrees."""
        messages = self.predictor.messages_of(question.dialogue)
        schema = tidy_schema(question.options.get("schema", {}))
        texts = [f"{name} {slot['description']}" for name, slot in schema.items()]
        texts += {value for slot in schema.values() for value in slot.get("values", ())}
        texts += cast(list[str], question.options.get("candidates", ()))
        fixed, slots, said = self._tokens_in(texts), len(schema), [message["content"] for message in messages]
        user_turns = sum(message["role"] == "user" for message in messages)
        estimate = sum(_MAX_TOKENS_PER_CHARACTER * len(text) + _MARKERS for text in said)
        if fixed + self._cost(estimate, user_turns, slots) > self.limits.max_tokens:
            self.check_cost(fixed + self._cost(self._tokens_in(said), user_turns, slots))
        options = self.predictor.prepare(self.pipe.with_defaults(question.options))
        keys = {} if isinstance(question.dialogue, str) else self._prefix_keys(question, messages)
        state = next(filter(None, map(self._dialogues.get, reversed(keys.values()))), DialogueState())
        step = self.predictor.plan(state, messages[state.length :], options)
        cost = self._cost(step.tokens, len(step.user_turns), slots)
        self.check_cost(fixed + cost)  # some models read a turn more than once
        if len(step.user_turns) * (each_turn := self._scores_per_turn(step.tokens, slots)) > _MAX_SCORES_AT_ONCE:
            step = self._last_step(state, messages, options, max(_MAX_SCORES_AT_ONCE // each_turn, 1))
        return TaskPlan(question, cost, options, step, keys.get(len(messages)))

    def _scores_per_turn(self, tokens: int, slots: int) -> int:
        """At a user's turn, a tracker may score each token of the window as the start of each slot's value."""
        return slots * min(tokens, self.model.config.window)

    def _cost(self, tokens: int, user_turns: int, slots: int) -> int:
        scores = user_turns * self._scores_per_turn(tokens, slots)
        return tokens + max(tokens * slots // SLOTS_PER_TOKEN, scores // SCORES_PER_TOKEN)

    def _last_step(self, state: DialogueState, messages: Sequence[Message], options: Options, size: int) -> Step:
        """Answer the earlier messages `size` at a time, as in a live conversation, and plan the rest."""
        while True:
            step = self.predictor.plan(state, messages[state.length : state.length + size], options)
            if step.state.length == len(messages):
                return step
            (state,) = self.predictor.advance([step], options, self._states, max_tokens=self.limits.batch_tokens)

    def _tokens_in(self, texts: Sequence[str]) -> int:
        """Count as the model reads, which spells out emoji, and refuse as soon as the count is past the limit."""
        joined, count = " ".join(texts), _MARKERS * len(texts)
        for start in range(0, len(joined), _COUNTED_CHARACTERS):
            piece = Message(role="assistant", content=joined[start : start + _COUNTED_CHARACTERS])
            (turn,) = self.predictor.encoder.encode_turns([piece])
            self.check_cost(count := count + len(turn.offsets))
        return count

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
