"""Cut a dialogue into the windows that the encoder reads."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from operator import itemgetter

import numpy as np

from ..dialogue import exchanges

NO_WORD = -1  # in `Turn.words`, for a token of a backbone's prompt
_HISTORY_SHARE = 4  # a new turn-causal window opens with up to this fraction of itself from the one before


@dataclass
class Turn:
    """One encoded message. `ids` opens with its marker, and `offsets` and `words` describe the tokens after that."""

    index: int  # among the messages; -1 for the empty system turn before an opening user
    role: str
    text: str
    ids: list[int]
    offsets: list[tuple[int, int]]
    words: list[int]
    services: Sequence[str] = ()  # those of a schema that its message names
    has_no_text: bool = False  # its message holds only an image or the like
    contexts: Sequence[str] | None = None  # those that are active, if its message says
    among: object = None  # the intents that its message allows
    whole: "Turn | None" = None  # the turn that this one is a part of
    cached: dict[str, tuple[object, np.ndarray]] = field(default_factory=dict)  # arrays that processors derive from it

    def select(self, tokens: Sequence[int]) -> "Turn":
        """Return the turn with only its marker and these of its text's tokens."""
        if len(tokens) == len(self.offsets):
            return self
        ids = [self.ids[0], *(self.ids[token + 1] for token in tokens)]
        offsets, words = [self.offsets[token] for token in tokens], [self.words[token] for token in tokens]
        return replace(self, ids=ids, offsets=offsets, words=words, whole=self.whole or self, cached={})

    def split_words(self) -> Iterator[tuple[int, int]]:
        """Yield the span of each word that the vocabulary lacks, and so has several tokens."""
        for _, tokens in groupby(zip(self.words, self.offsets, strict=True), itemgetter(0)):
            (start, _), *others = (offsets for _, offsets in tokens)
            yield from ((start, end) for _, end in others[-1:])

    def last(self, count: int) -> "Turn":
        """Return the turn in at most `count` tokens: its marker and its end."""
        return self.select(range(max(len(self.ids) - count, 0), len(self.offsets)))

    def both_ends(self, count: int) -> "Turn":
        """Return the turn in at most `count` tokens: its marker, its start and its end."""
        tokens, cut = range(len(self.offsets)), max(len(self.ids) - count, 0)
        return self.select([*tokens[: count // 2], *tokens[count // 2 + cut :]])

    def chunks(self, count: int) -> list["Turn"]:
        """Split the turn into parts of at most `count` tokens, which overlap by about a quarter."""
        size, total = max(count - 1, 1), len(self.offsets)
        stride = size - size // 4
        starts = [*range(0, total - size, stride), max(total - size, 0)]
        return [self.select(range(start, min(start + size, total))) for start in starts]


@dataclass
class Window:
    """One row of input, and the indices of the messages that it answers."""

    cls_token_id: int
    turns: list[Turn]
    answered: list[int]

    @property
    def ids(self) -> list[int]:
        return [self.cls_token_id, *(token for turn in self.turns for token in turn.ids)]

    @property
    def turn_mask(self) -> list[int]:
        marks = ([int(turn.index in self.answered), *[0] * len(turn.words)] for turn in self.turns)
        return [0, *(mark for turn in marks for mark in turn)]

    @property
    def answered_turns(self) -> list[Turn]:
        return [turn for turn in self.turns if turn.index in self.answered]

    def with_last_turn(self, turn: Turn) -> "Window":
        return replace(self, turns=[*self.turns[:-1], turn])


def alone(window: Window, sys_token_id: int) -> list[Window]:
    """Put each answered turn in a window of its own, as if it opened a dialogue."""
    opening = Turn(-1, "assistant", "", [sys_token_id], [], [])
    return [replace(window, turns=[opening, turn], answered=[turn.index]) for turn in window.answered_turns]


def _exchanges(turns: Sequence[Turn]) -> list[list[Turn]]:
    return [[turns[turn] for turn in exchange] for exchange in exchanges([turn.role for turn in turns])]


def _size(turns: Sequence[Turn]) -> int:
    return sum(len(turn.ids) for turn in turns)


def _cut_exchange(exchange: list[Turn], room: int) -> list[Turn]:
    """Cut an exchange to `room` tokens. Either turn may be the answered one, so each keeps a part."""
    if len(exchange) == 1:
        return [exchange[0].last(room)]
    user = exchange[1].last(room - min(len(exchange[0].ids), max(room // 4, 1)))
    return [exchange[0].last(room - len(user.ids)), user]


def newest(turns: Sequence[Turn], room: int) -> list[Turn]:
    """Cut turns to `room` tokens. The oldest tokens go first, and a cut turn keeps its marker."""
    kept: list[Turn] = []
    for turn in reversed(turns):
        if room < min(len(turn.ids), 2):
            break
        kept.insert(0, turn.last(room))
        room -= len(kept[0].ids)
    return kept


def cut_windows(
    turns: Sequence[Turn], answered: Collection[int], max_length: int, turn_causal: bool, cls_token_id: int
) -> list[Window]:
    """Return the windows that answer the given messages, each after its exchange.

    Without `turn_causal` an exchange has a window of its own, in which the oldest tokens go first. With it, one window
    takes exchanges until it is full. Where a window starts so depends on no later turn.
    """
    room, exchanges, wanted = max_length - 1, _exchanges(turns), set(answered)
    windows: list[Window] = []
    last = max(wanted, default=-2)  # what follows the last answer is not encoded
    for number, exchange in enumerate(exchanges):
        if exchange[0].index > last:
            break
        here = [turn.index for turn in exchange if turn.index in wanted]
        exchange = _cut_exchange(exchange, room)
        if not turn_causal:
            if here:
                before = [turn for earlier in exchanges[:number] for turn in earlier]
                windows.append(Window(cls_token_id, newest(before, room - _size(exchange)) + exchange, here))
            continue
        if not windows or _size(windows[-1].turns) + _size(exchange) > room:
            history: list[Turn] = []
            for earlier in reversed(_exchanges(windows[-1].turns) if windows else []):
                if _size(earlier + history) > min(room // _HISTORY_SHARE, room - _size(exchange)):
                    break
                history = earlier + history
            windows.append(Window(cls_token_id, history, []))
        windows[-1].turns += exchange
        windows[-1].answered += here
    return [window for window in windows if window.answered]
