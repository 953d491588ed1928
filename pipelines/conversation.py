"""Answer a dialogue as it happens."""

from copy import deepcopy
from typing import Any

from ..errors import UsageError
from ..modeling_tod.backbones.turn_cache import TurnCache
from ..modeling_tod.task import Answer


class Conversation:
    """Takes one turn at a time, and answers as the model would for the whole dialogue so far.

    A turn-causal model encodes only the newest exchange, except when its window is full and a new one starts. Any
    other model encodes its window again. Conversations may share a model; each belongs to one thread.
    """

    def __init__(self, model: Any, tokenizer: Any, **options: Any) -> None:
        """`options` are those of the model's `answer`, such as `top_k`."""
        if not hasattr(model, "answered_turns"):
            raise UsageError("A Conversation needs a model for intent, state, acts or response selection.")
        self.model, self.tokenizer, self.options = model, tokenizer, options
        self.reset()

    def reset(self) -> None:
        """Forget the dialogue."""
        self.messages: list[dict[str, str]] = []
        self._turns: list[Any] = []  # those that a window may yet hold
        self._memory: dict[str, Any] = {}
        self._cache = TurnCache() if self.model.config.turn_causal else None
        self._answer = self.model.no_answer()

    def user(self, text: str) -> Answer:
        return self.add("user", text)

    def assistant(self, text: str) -> Answer:
        return self.add("assistant", text)

    def add(self, role: str, content: str) -> Answer:
        """Add a turn, and return the answer. A turn that is refused leaves the conversation as it was."""
        if role not in ("user", "assistant"):
            raise UsageError(f'The role must be "user" or "assistant", not {role!r}.')
        model, message = self.model, {"role": role, "content": content}
        turns = self._turns + self.tokenizer.encode_turns([message], first_index=len(self.messages))
        is_pair = role == "user" and bool(self.messages) and self.messages[-1]["role"] == "assistant"
        exchange = turns[-2:] if is_pair else turns[-1:]
        if answered := model.answered_turns([turn.role for turn in exchange]):
            (window,) = model.windows(self.tokenizer, turns, [exchange[answered[-1]].index])
            (reading,) = model.read(model.run([window], cache=self._cache), [window], **self.options)
            self._answer = model.conclude(reading, self._memory)
            if role == "user":  # the exchange is whole, so no later window starts before this one
                turns = [turn for turn in turns if turn.index >= window.turns[0].index]
        self._turns = turns
        self.messages.append(message)
        return deepcopy(self._answer)
