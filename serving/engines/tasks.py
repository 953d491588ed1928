"""TOD-BERT's tasks, with two caches that spare a conversation its history.

A `Prefix` holds the tokens and the conclusions of a dialogue's opening messages, so only the later turns are answered.
The `TurnCache` holds the encoder's states, so only the later exchanges are encoded. Each is found by its content and is
never changed, so a dialogue may fork, and a miss in either only costs time.
"""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import islice
from typing import NamedTuple

from ...dialogue import Message, messages_of
from ...modeling_tod.answers import Answer, Memory, Reading
from ...modeling_tod.backbones.checkpoints import Options
from ...modeling_tod.backbones.recent import Recent
from ...modeling_tod.backbones.turn_cache import TurnCache
from ...pipelines.tasks import TaskPipeline
from ...tokenization.windows import Turn, Window
from ..limits import Limits
from .engine import Engine, Plan, Question, Result

_PREFIX_SHARE = 8  # prefixes get this fraction of the cache, and the encoder's states the rest
_TOKEN_BYTES, _CHARACTER_BYTES = 300, 8  # about what Python takes for a token, and for a character of a printed value
_LIKE_LENGTH = 0.75  # where rows are padded, one joins a pass if it has this share of the longest


class Prefix(NamedTuple):
    """A dialogue up to a user's message. Its last exchange is then whole, so no later message changes its answers."""

    length: int  # in messages
    turns: list[Turn]
    memory: Memory
    answers: dict[int, Answer]  # by turn: all that `every_turn` needs, and else the last

    @property
    def nbytes(self) -> int:
        characters = len(repr((self.memory, self.answers))) + sum(len(turn.text) for turn in self.turns)
        return _CHARACTER_BYTES * characters + _TOKEN_BYTES * sum(len(turn.ids) for turn in self.turns)


@dataclass
class TaskPlan(Plan):
    options: Options  # as the model takes them
    prefix: Prefix
    turns: list[Turn]
    windows: list[Window]  # for the turns after the prefix
    key: bytes | None  # under which the whole dialogue is to be kept as a prefix


class TaskEngine(Engine[TaskPlan]):
    """`TodBertTaskModel.answer`, taken up where an earlier request ended."""

    pipe: TaskPipeline

    def __init__(self, pipe: TaskPipeline, limits: Limits) -> None:
        super().__init__(pipe, limits)
        room = limits.cache_mb * 2**20
        self._pads = hasattr(self.model.base_model, "graph")  # an ONNX graph reads whole rows
        self._prefixes: Recent[Prefix] = Recent()
        self._prefix_room = room // _PREFIX_SHARE
        has_states = room and self.model.config.turn_causal and not self._pads
        self._states = TurnCache(room - self._prefix_room) if has_states else None

    @property
    def cache_bytes(self) -> int:
        return self._prefixes.size + (self._states.nbytes if self._states else 0)

    @property
    def reused_tokens(self) -> int:
        return self._states.reused_tokens if self._states else 0

    def plan(self, question: Question) -> TaskPlan:
        model, tokenizer = self.model, self.tokenizer
        options = model.prepared(tokenizer, self.pipe.conversation(**question.options).options)
        options = model.for_every_turn(options) if question.options.get("every_turn") else options
        messages = messages_of(model.as_dialogue(question.dialogue))
        keys = {} if isinstance(question.dialogue, str) else self._keys(question, messages)
        prefix = next(filter(None, map(self._prefixes.get, reversed(keys.values()))), Prefix(0, [], {}, {}))
        later = messages[prefix.length :]
        turns = prefix.turns + (model.encode_turns(tokenizer, later, prefix.length) if later else [])
        if "schema" in question.options:  # notes on a kept turn would keep each request's schema alive
            turns = _without_notes(turns)
        answered = [turn for turn in model.answered_turns([each["role"] for each in messages]) if turn >= prefix.length]
        reads_all = question.options.get("every_turn") or model.reads_every_turn(**options)
        windows = model.windows(tokenizer, turns, answered if reads_all else answered[-1:])
        tokens = sum(len(window.ids) for window in windows)
        return TaskPlan(question, tokens, options, prefix, turns, windows, keys.get(len(messages)))

    def _keys(self, question: Question, messages: Sequence[Message]) -> dict[int, bytes]:
        """A key for each prefix, by its length."""
        digest, keys = sha256(self.group(question).encode()), {}
        for length, message in enumerate(messages, 1):
            digest.update(ascii(message).encode())
            if message["role"] == "user":
                keys[length] = digest.digest()
        return keys

    def answer(self, plans: Sequence[TaskPlan]) -> list[Result]:
        options, windows = plans[0].options, [window for plan in plans for window in plan.windows]
        # Nothing follows a lone text, and without a cache the encoder can skip most of its last layer.
        cache = None if all(isinstance(plan.question.dialogue, str) for plan in plans) else self._states
        readings: dict[int, list[Reading]] = {}
        for numbers in self._passes([len(window.ids) for window in windows]):
            batch = [windows[number] for number in numbers]
            read = iter(self.model.read(self.model.run(batch, cache, **options), batch, **options))
            readings |= {number: list(islice(read, len(windows[number].answered))) for number in numbers}
        in_order = (reading for number in range(len(windows)) for reading in readings[number])
        return [Result(self._conclude(plan, in_order)) for plan in plans]

    def _passes(self, lengths: list[int]) -> Iterator[list[int]]:
        """The rows of each pass. One long dialogue can take several."""
        rows: list[int] = []
        for row in sorted(range(len(lengths)), key=lambda row: -lengths[row]):
            is_full = sum(lengths[each] for each in rows) + lengths[row] > self.limits.batch_tokens
            if rows and (is_full or (self._pads and lengths[row] < _LIKE_LENGTH * lengths[rows[0]])):
                yield rows
                rows = []
            rows.append(row)
        if rows:
            yield rows

    def _conclude(self, plan: TaskPlan, readings: Iterator[Reading]) -> Answer:
        """Takes the plan's own from the readings."""
        memory, answers, asked = deepcopy(plan.prefix.memory), dict(plan.prefix.answers), plan.question.options
        for window in plan.windows:
            for turn in window.answered:
                answers[turn] = self.model.conclude(next(readings), memory)
        if answers and not asked.get("every_turn"):
            answers = {max(answers): answers[max(answers)]}
        if plan.key:
            turns = _without_notes(plan.turns) if "schema" in asked else plan.turns
            prefix = Prefix(turns[-1].index + 1, turns, memory, answers)
            self._prefixes.put(plan.key, prefix, prefix.nbytes)
            self._prefixes.trim(self._prefix_room)
        if asked.get("every_turn"):
            return {"turns": [Answer(turn=turn) | answer for turn, answer in answers.items()]}
        return answers[max(answers)] if answers else self.model.first_answer(**plan.options)


def _without_notes(turns: list[Turn]) -> list[Turn]:
    return [replace(turn, notes={}) for turn in turns]
