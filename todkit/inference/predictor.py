"""The answering loop, which batch answers, live conversations, the server and the Endpoints handler all call."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from ..dialogue import Dialogue, Message, exchanges, in_words, messages_of, names_under, refuse_table
from ..errors import UsageError
from ..tokenization.turns import TurnEncoder
from ..tokenization.windows import Turn, Window
from .answers import Answer
from .backend import Backend, Cache
from .entities.rules import EntityRules
from .processors.base import Beliefs, Options, Processor
from .values.resolving import check_now, resolve

if TYPE_CHECKING:
    from ..configuration.todbert import TodBertConfig
    from ..tokenization.todbert import TodBertTokenizer

_LIKE_LENGTH = 0.75  # where rows are padded, one joins a batch if it has this share of the longest

Rows = dict[str, list[Window]]  # each task's rows for one stretch of a dialogue, which the encoder can read once


@dataclass(frozen=True)
class DialogueState:
    """All that is kept of a dialogue between its messages. It never changes, so a dialogue may fork."""

    length: int = 0  # in messages
    turns: Sequence[Turn] = ()  # those that a window may yet hold
    beliefs: Beliefs = field(default_factory=dict)
    answers: Mapping[str, Mapping[int, Answer]] = field(default_factory=dict)  # by task and turn


class Step(NamedTuple):
    """The work that some new messages need. `state` has their turns, and not yet their answers."""

    state: DialogueState
    work: list[Rows]
    user_turns: Sequence[Turn] = ()  # the new ones

    @property
    def tokens(self) -> int:
        return sum(map(_length, self.work))


def _length(rows: Rows) -> int:
    return max(len(row.ids) for own in rows.values() for row in own)


@dataclass(frozen=True)
class Predictor:
    """A model's processors, with the tokenizer before them and the backend that runs its weights."""

    processors: Mapping[str, Processor]  # by task
    encoder: TurnEncoder
    backend: Backend
    rules: EntityRules = field(default_factory=EntityRules)

    def processor(self, task: str) -> Processor:
        if task not in self.processors:
            raise UsageError(f"This model has no {task} head. It has: {', '.join(self.processors) or 'none yet'}.")
        return self.processors[task]

    @property
    def options(self) -> tuple[str, ...]:
        """The options that a call may give."""
        return tuple(
            dict.fromkeys(
                ["every_turn", *(name for each in self.processors.values() for name in each.options), "builtins", "now"]
            )
        )

    def check_names(self, options: Options) -> dict[str, object]:
        """Return the options that are set, provided that some head takes each."""
        given = {name: value for name, value in options.items() if value is not None and value is not False}
        if unknown := given.keys() - set(self.options):
            heads, known = ", ".join(self.processors), ", ".join(self.options)
            raise UsageError(f"A model for {heads} has no option {min(unknown)!r}. It has: {known}.")
        return given

    def prepare(self, options: Options, raw: bool = False) -> Options:
        """Check a call's options, and encode the schema and the candidates among them. `raw` is for evaluation."""
        if not self.processors:
            raise UsageError("The model has no heads. Train it, or call model.add_heads(tokenizer, jobs).")
        given = self.check_names(options)
        given |= {"raw": True, "details": True} if raw else {}
        for processor in self.processors.values():
            given |= processor.prepare(given, self)
        self.rules.builtins_of(given.get("builtins"))
        return given | {"now": check_now(given.get("now"))}

    def messages_of(self, dialogue: Dialogue) -> list[Message]:
        first, *others = self.processors.values()
        return messages_of(dialogue if others else first.as_dialogue(dialogue))

    def encode_turns(self, messages: Sequence[Message], first_index: int = 0) -> list[Turn]:
        processors = self.processors.values()
        turns = self.encoder.encode_turns(messages, first_index, any(each.splits_words for each in processors))
        # What the agent had asked for takes the place of the empty turn before an opening user.
        asked = names_under("requested_slots", messages[0]) if turns[0].index < 0 else None
        if asked and any(each.reads_requested_slots for each in processors):
            question = Message(role="assistant", content=", ".join(map(in_words, asked)) + "?")
            turns[0] = self.encoder.encode_turns([question], -1)[0]
        return turns

    def embed(self, rows: Sequence[Sequence[int]], batch_size: int = 64) -> np.ndarray:
        batches = (rows[start : start + batch_size] for start in range(0, len(rows), batch_size))
        return np.concatenate([self.backend.embed(batch) for batch in batches])

    def text_ids(self, texts: Sequence[str], role: str = "user") -> list[list[int]]:
        """Encode each text as a dialogue of one turn."""
        window = next(iter(self.processors.values())).config.window
        return [self.encoder.dialogue_ids([{"role": role, "content": text}], window) for text in texts]

    def embed_texts(self, texts: Sequence[str], role: str = "user", batch_size: int = 64) -> np.ndarray:
        return self.embed(self.text_ids(texts, role), batch_size)

    def answer(self, dialogues: Sequence[Dialogue], options: Options, batch_size: int = 8) -> list[Answer]:
        """Answer whole dialogues, with options from `prepare`."""
        refuse_table(dialogues)
        if isinstance(dialogues, str | Mapping):
            raise UsageError("answer takes a list of dialogues. Put this one in a list.")
        if batch_size < 1:
            raise UsageError(f"batch_size must be at least 1, not {batch_size}.")
        steps = [self.plan(DialogueState(), self.messages_of(dialogue), options) for dialogue in dialogues]
        return [self.answer_of(state, options) for state in self.advance(steps, options, max_rows=batch_size)]

    def plan(self, state: DialogueState, messages: Sequence[Message], options: Options) -> Step:
        """Tokenize a dialogue's new messages, and find the rows of input that answer them."""
        if not messages:
            return Step(state, [])
        turns = [*state.turns, *self.encode_turns(messages, state.length)]
        said = [turn for turn in turns if turn.index >= 0]
        # A user turn completes the exchange of the assistant turn before it, whose answer may then change.
        groups = exchanges([turn.role for turn in said])
        said = said[next(group.start for group in groups if said[group[-1]].index >= state.length) :]
        wanted: dict[str, list[int]] = {}
        for task, processor in self.processors.items():
            own = [said[place].index for place in processor.answered_turns([turn.role for turn in said])]
            wanted[task] = own if options.get("every_turn") or processor.needs_every_turn(options) else own[-1:]
        first, answered = next(iter(self.processors.values())), sorted(set().union(*wanted.values()))
        windows = first.windows(turns, answered, self.encoder, options)
        if windows and said[-1].role == "user":  # the exchange is whole, so no later window starts before the last
            turns = [turn for turn in turns if turn.index >= windows[-1].turns[0].index]
        kept = {task: {n: old[n] for n in old if n < said[0].index} for task, old in state.answers.items()}
        state = replace(state, length=state.length + len(messages), turns=turns, answers=kept)
        new = [turn for turn in said if turn.role == "user" and turn.index >= state.length - len(messages)]
        return Step(state, [rows for window in windows for rows in self._rows(window, wanted)], new)

    def _rows(self, window: Window, wanted: Mapping[str, list[int]]) -> list[Rows]:
        """Return each task's rows for a window, and then those for each further chunk of a long turn."""
        by_chunk: dict[int, Rows] = defaultdict(dict)
        for task, processor in self.processors.items():
            if own := [turn for turn in window.answered if turn in wanted[task]]:
                for row in processor.rows(replace(window, answered=own)):
                    for number, chunk in enumerate(processor.chunks(row, self.encoder)):
                        by_chunk[number].setdefault(task, []).append(chunk)
        return list(by_chunk.values())

    def advance(
        self,
        steps: Sequence[Step],
        options: Options,
        cache: Cache | None = None,
        max_rows: int = sys.maxsize,
        max_tokens: int = sys.maxsize,
    ) -> list[DialogueState]:
        """Run the model for some dialogues' steps, and return their new states."""
        results: dict[int, dict[str, list[object]]] = defaultdict(dict)  # by a row's identity, and task
        for batch in self._batches([rows for step in steps for rows in step.work], max_rows, max_tokens):
            by_task = {
                task: own for task in self.processors if (own := [r for each in batch for r in each.get(task, ())])
            }
            inputs = {task: self.processors[task].encode(rows, options) for task, rows in by_task.items()}
            for task, outputs in self.backend.run(inputs, cache).items():
                decoded = iter(self.processors[task].decode(outputs, by_task[task], options))
                for row in by_task[task]:
                    results[id(row)][task] = [next(decoded) for _ in row.answered]
        states = []
        for state, work, user_turns in steps:
            beliefs, answers = dict(state.beliefs), {}
            for task in self.processors:
                rows = [(row, results[id(row)][task]) for each in work for row in each.get(task, ())]
                said = {**state.answers.get(task, {}), **self.answer_turns(task, rows, beliefs, options)}
                answers[task] = said if options.get("every_turn") else dict(sorted(said.items())[-1:])
            if self._finds_by_rules_alone(options):
                new = user_turns if options.get("every_turn") else user_turns[-1:]
                said = {turn.index: self._with_rules(turn, {"entities": []}, options) for turn in new}
                earlier = state.answers.get("entities", {})
                answers["entities"] = {**earlier, **said} if options.get("every_turn") else said or dict(earlier)
            states.append(replace(state, beliefs=beliefs, answers=answers))
        return states

    def _batches(self, work: list[Rows], max_rows: int, max_tokens: int) -> Iterator[list[Rows]]:
        """Put like lengths together. The longest go first, as ever larger batches could not reuse freed memory."""
        batch: list[Rows] = []
        lengths: list[int] = []
        for length, rows in sorted(zip(map(_length, work), work, strict=True), key=lambda pair: -pair[0]):
            is_unlike = batch and self.backend.pads_rows and length < _LIKE_LENGTH * lengths[0]
            if is_unlike or len(batch) == max_rows or (batch and sum(lengths) + length > max_tokens):
                yield batch
                batch, lengths = [], []
            batch.append(rows)
            lengths.append(length)
        if batch:
            yield batch

    def answer_turns(
        self, task: str, rows: Sequence[tuple[Window, Sequence[object]]], beliefs: Beliefs, options: Options
    ) -> dict[int, Answer]:
        """Answer a dialogue's turns in order, from its rows with their decoded outputs."""
        processor, answers = self.processors[task], {}
        chunks: dict[int, list[tuple[Turn, object]]] = defaultdict(list)
        for row, results in rows:
            for turn, result in zip(row.answered_turns, results, strict=True):
                chunks[turn.index].append((turn, result))
        for index, own in sorted(chunks.items()):
            turn = own[0][0]
            answers[index] = processor.answer(turn, [result for _, result in own], beliefs, options)
            if task == "entities":
                answers[index] = self._with_rules(turn, answers[index], options)
            if turn.has_no_text or (turn.whole and not processor.reads_whole_turns):
                answers[index]["truncated"] = True
        return answers

    def _finds_by_rules_alone(self, options: Options) -> bool:
        has_rules = self.rules.lookups or self.rules.patterns or self.rules.builtins or "builtins" in options
        return "entities" not in self.processors and bool(has_rules)

    def _with_rules(self, turn: Turn, answer: Answer, options: Options) -> Answer:
        tagger, builtins = self.processors.get("entities"), self.rules.builtins_of(options.get("builtins"))
        if not (self.rules.lookups or self.rules.patterns or builtins):
            return answer
        kinds, synonyms = getattr(tagger, "kinds", ()), getattr(tagger, "synonyms", self.rules.synonyms)
        return answer | {"entities": self.rules.apply(turn, answer["entities"], kinds, synonyms, builtins)}

    def _with_values(self, answer: Answer, options: Options) -> Answer:
        """Resolve what has a type. This comes last, as a dialogue's state must not depend on the time."""
        now, builtins = cast(datetime, options.get("now")), self.rules.builtins_of(options.get("builtins"))
        if answer.get("entities"):
            answer["entities"] = [self.rules.resolved(each, builtins, now) for each in answer["entities"]]
        if answer.get("slots"):
            schema = getattr(getattr(options.get("schema"), "guide", None), "schema", {})
            answer["slots"] = dict(answer["slots"])
            for slot, details in answer["slots"].items():
                if name := schema.get(slot, {}).get("type") or self.rules.types.get(slot):
                    answer["slots"][slot] = {**details, "resolved": resolve(answer["state"][slot], name, now)}
        return answer

    def answer_of(self, state: DialogueState, options: Options) -> Answer:
        """Join each task's latest answer. With `every_turn`, join those of each turn, and list them."""
        empty = {task: each.empty_answer(options) for task, each in self.processors.items()}
        empty |= {"entities": Answer(entities=[])} if self._finds_by_rules_alone(options) else {}
        by_task = {task: state.answers.get(task, {}) for task in empty}
        if not options.get("every_turn"):
            latest = [own[max(own)] if own else empty[task] for task, own in by_task.items()]
            return self._with_values(_join(latest), options)
        turns = sorted({turn for own in by_task.values() for turn in own})
        joined = (_join([{"turn": n}, *(own[n] for own in by_task.values() if n in own)]) for n in turns)
        return {"turns": [self._with_values(each, options) for each in joined]}


def _join(answers: Sequence[Answer]) -> Answer:
    joined = Answer()
    for answer in answers:
        joined |= answer
    return joined


class Model:
    """What a PyTorch model and an ONNX export share. Each supplies `predictor`."""

    if TYPE_CHECKING:  # transformers evaluates a model's annotations, and this module must not import the config
        config: TodBertConfig
    name_or_path: str

    def predictor(self, tokenizer: TodBertTokenizer) -> Predictor:
        raise NotImplementedError

    def answer(
        self,
        tokenizer: TodBertTokenizer,
        dialogues: Sequence[Dialogue],
        every_turn: bool = False,
        batch_size: int = 8,
        **options: object,
    ) -> list[Answer]:
        """Answer each dialogue's last turn, as the model's pipeline does with these options.

        With `every_turn` an answer is `{"turns": [...]}`, and each of those has its message's place as `"turn"`.
        """
        predictor = self.predictor(tokenizer)
        return predictor.answer(dialogues, predictor.prepare(options | {"every_turn": every_turn}), batch_size)
