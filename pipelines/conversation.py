"""Answer a dialogue as it happens."""

from collections.abc import Mapping, Sequence
from copy import copy, deepcopy
from typing import cast

from ..dialogue import Json, Message, exchanges, messages_of, read_message, system_is_agent
from ..errors import DataError, UsageError
from ..modeling_tod.answers import Answer, Memory
from ..modeling_tod.backbones.turn_cache import TurnCache
from ..modeling_tod.task import TodBertTaskModel
from ..tokenization.todbert import TodBertTokenizer
from ..tokenization.windows import Turn
from .sharing import answering

_READ = ("role", "content", "services", "requested_slots")  # of a message, by some model


class Conversation:
    """Takes one turn at a time, and answers as the model would for the whole dialogue so far.

    A turn-causal model encodes only the newest exchange, except when its window is full and a new one starts. Any
    other model encodes its window again. Conversations may share a model; each belongs to one thread.
    """

    def __init__(self, model: TodBertTaskModel, tokenizer: TodBertTokenizer, **options: object) -> None:
        """`options` are those of the model's `answer`, such as `top_k`."""
        if not hasattr(model, "answered_turns"):
            raise UsageError("A Conversation needs a model for intent, entities, state, acts or response selection.")
        self.model, self.tokenizer, self.options = model, tokenizer, options
        with answering():
            model.prepared(tokenizer, options)  # refuses a bad option now, and not at the first turn
        self.reset()

    def reset(self) -> None:
        """Forget the dialogue."""
        self.messages: list[Message] = []
        self._turns: list[Turn] = []  # those that a window may yet hold
        self._memory: Memory = {}
        self._cache: TurnCache | None = None
        self._answer = self.model.first_answer(**self.options)

    def user(self, text: str) -> Answer:
        """Add a turn of the user, and return the answer for the dialogue so far."""
        return self.add("user", text)

    def assistant(self, text: str) -> Answer:
        """Add a turn of the assistant, and return the answer for the dialogue so far."""
        return self.add("assistant", text)

    def add(self, role: str, content: Json = None, **fields: Json) -> Answer:
        """Add a message, and return the answer. One that is refused leaves the conversation as it was.

        Instructions and tool messages are no turns, so they change nothing.
        """
        try:
            turn = read_message({"role": role, "content": content, **fields})
        except DataError as error:
            raise DataError(f"The {role} message {error}") from None
        if turn and turn["role"] == "system":
            if self.messages and system_is_agent([[*(each["role"] for each in self.messages), "system"]]):
                raise UsageError('"system" is unclear between user turns. Say "assistant", or "developer" to instruct.')
            turn = None
        return self._extend([turn] if turn else [])

    def state_dict(self) -> dict[str, list[Message]]:
        """All that is needed to go on elsewhere, as plain JSON values."""
        return {"messages": deepcopy(self.messages)}

    def load_state_dict(self, state: Mapping[str, Sequence[Message]]) -> Answer:
        """Take up the conversation that `state_dict` described, and return its answer."""
        if not isinstance(state, Mapping) or "messages" not in state:
            raise UsageError(f"load_state_dict takes what a Conversation's state_dict gave, not {state!r:.60}.")
        other = copy(self)
        other.reset()
        answer = other._extend([] if state["messages"] == [] else messages_of(state))
        vars(self).update(vars(other))
        return answer

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_cache": None}

    def _extend(self, messages: list[Message]) -> Answer:
        if not messages:
            return deepcopy(self._answer)
        model, known = self.model, len(self.messages)
        turns = self._turns + model.encode_turns(self.tokenizer, messages, known)
        said = [turn for turn in turns if turn.index >= 0]
        # A user turn completes the exchange of the assistant turn before it, whose answer may then change.
        start = next(each.start for each in exchanges([turn.role for turn in said]) if said[each[-1]].index >= known)
        answered = [said[start + place].index for place in model.answered_turns([turn.role for turn in said[start:]])]
        if self._cache is None and model.config.turn_causal:
            self._cache = TurnCache()
        with answering():
            options = model.prepared(self.tokenizer, self.options)
            answered = answered if model.reads_every_turn(**options) else answered[-1:]
            windows = model.windows(self.tokenizer, turns, answered)
            for window in windows:
                for reading in model.read(model.run([window], self._cache, **options), [window], **options):
                    self._answer = model.conclude(reading, self._memory)
        if windows and said[-1].role == "user":  # the exchange is whole, so no later window starts before the last
            turns = [turn for turn in turns if turn.index >= windows[-1].turns[0].index]
        self._turns = turns
        self.messages += [
            cast(Message, {key: deepcopy(value) for key, value in each.items() if key in _READ}) for each in messages
        ]
        return deepcopy(self._answer)
