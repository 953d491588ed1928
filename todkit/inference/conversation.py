"""Answer a dialogue as it happens."""

from collections.abc import Mapping, Sequence
from copy import copy, deepcopy
from typing import TYPE_CHECKING, cast

from ..dialogue import Json, Message, messages_of, read_message, system_is_agent
from ..errors import DataError, UsageError
from .answers import Answer
from .backend import Cache
from .locks import answering
from .predictor import DialogueState, Model

if TYPE_CHECKING:
    from ..tokenization.todbert import TodBertTokenizer

_READ = ("role", "content", "services", "requested_slots", "media", "among", "contexts")  # of a message, by some model


class Conversation:
    """Takes one turn at a time, and answers as the model would for the whole dialogue so far.

    A turn-causal model encodes only the newest exchange, except when its window is full and a new one starts. Any
    other model encodes its window again. Conversations may share a model; each belongs to one thread.
    """

    def __init__(self, model: Model, tokenizer: "TodBertTokenizer", **options: object) -> None:
        """`options` are those of the model's `answer`, such as `top_k`."""
        if not hasattr(model, "processors"):
            raise UsageError("A Conversation needs a model for intent, entities, state, acts or response selection.")
        self.model, self.tokenizer, self.options = model, tokenizer, options | {"every_turn": None}
        self.reset()
        self._extend([])  # refuses a bad option now, and not at the first turn

    def reset(self) -> None:
        """Forget the dialogue."""
        self.messages: list[Message] = []
        self._state = DialogueState()
        self._cache: Cache | None = None

    def user(self, text: str, among: Sequence[str] | None = None, contexts: Sequence[str] | None = None) -> Answer:
        """Add a turn of the user, and return the answer. `among` and `contexts` limit the intents of this turn."""
        return self.add("user", text, among=among, contexts=contexts)

    def assistant(self, text: str) -> Answer:
        """Add a turn of the assistant, and return the answer for the dialogue so far."""
        return self.add("assistant", text)

    def add(self, role: str, content: Json = None, **fields: Json) -> Answer:
        """Add a message, and return the answer. One that is refused leaves the conversation as it was.

        Instructions and tool messages are no turns, so they change nothing.
        """
        try:
            turn = read_message({"role": role, "content": content, **fields}, keep_media=True)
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
        predictor = self.model.predictor(self.tokenizer)
        self._cache = self._cache or predictor.backend.new_cache()
        with answering():
            options = predictor.prepare(self.options)
            step = predictor.plan(self._state, messages, options)
            (self._state,) = predictor.advance([step], options, self._cache, max_rows=1)
        self.messages += [
            cast(Message, {key: deepcopy(each[key]) for key in _READ if key in each})
            for each in cast(list[Mapping[str, Json]], messages)
        ]
        return deepcopy(predictor.answer_of(self._state, options))
