"""The other forms of a turn that an intent model reads: with its typos corrected, without a refusal, and its ends."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from ...tokenization.turns import TurnEncoder
from ...tokenization.windows import Turn, Window
from .negation import split_refusals
from .spelling import correct_typos

ReadingKind = Literal["whole", "affirmed", "cancelled", "rest", "end"]
_LONG_TURN, _REQUEST_LENGTHS = 32, (12, 24, 48)  # in tokens: a turn, and the parts at each end that are also read alone


@dataclass
class Reading(Window):
    """A row whose last turn is another form of the one that was typed. A `whole` one stands in for the original."""

    kind: ReadingKind = "whole"


def _ends(turn: Turn, room: int) -> Iterator[Turn]:
    """Many other words outweigh a short request, so each end of a long turn is also read alone."""
    tokens = range(len(turn.offsets))
    for count in _REQUEST_LENGTHS if len(tokens) > _LONG_TURN else ():
        for part in map(turn.select, (tokens[:count], tokens[-count:]) if count < 0.75 * room else ()):
            yield replace(part, text=turn.text[part.offsets[0][0] : part.offsets[-1][1]])


def readings_of(
    row: Window, place: int, encoder: TurnEncoder, words: Mapping[int, int] | None, reads_refusals: bool
) -> Iterator[Reading]:
    """Yield the further rows for the turn at this place. None is longer than the turn, so each fits the window."""
    typed, room = row.turns[place], len(row.turns[place].ids)

    def retyped(text: str) -> Turn:
        new = encoder.encode_turns([{"role": "user", "content": text}], typed.index)[-1]
        return replace(new, contexts=typed.contexts, among=typed.among)

    def reading(kind: ReadingKind, turn: Turn) -> Reading:
        return Reading(row.cls_token_id, [*row.turns[:place], turn.both_ends(room)], [typed.index], kind)

    turn = typed.whole or typed
    is_corrected = words and not typed.whole and (text := correct_typos(turn, words)) != turn.text
    if is_corrected and len((corrected := retyped(text)).ids) <= room:
        yield reading("whole", turn := corrected)
    if reads_refusals and (parts := split_refusals(turn.text)):
        yield reading("affirmed", retyped(parts.affirmed))
        yield reading("cancelled", retyped(parts.cancelled))
        if not any(map(str.isalnum, parts.rest)):
            return
        yield reading("rest", turn := retyped(parts.rest))
    yield from (reading("end", part) for part in _ends(turn, min(room, len(turn.ids))))
