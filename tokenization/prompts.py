"""Open each turn with the prompt that a backbone was trained with, such as e5's "query: "."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

from ..dialogue import Message
from .turns import TurnEncoder
from .windows import Turn

# The word number of a prompt's tokens. No span starts or ends at a token that belongs to no word.
_NO_WORD = cast(int, None)


@dataclass(frozen=True)
class PromptedTurnEncoder(TurnEncoder):
    """A `TurnEncoder` with a prompt for each role. It follows the marker of every turn that has text."""

    prompts: Mapping[str, str]

    def encode_turns(self, messages: Sequence[Message], first_index: int = 0, split_words: bool = False) -> list[Turn]:
        return [self._add_prompt(turn) for turn in super().encode_turns(messages, first_index, split_words)]

    def _add_prompt(self, turn: Turn) -> Turn:
        """The prompt's tokens cover no character of the text, whose own tokens keep their offsets."""
        if not (turn.text and (prompt := self.prompts[turn.role].strip())):
            return turn
        ids = self._tokenize(prompt)[0]
        return replace(
            turn,
            ids=[turn.ids[0], *ids, *turn.ids[1:]],
            offsets=[(0, 0)] * len(ids) + turn.offsets,
            words=[_NO_WORD] * len(ids) + turn.words,
        )
