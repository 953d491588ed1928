"""Gather a table's rows into conversations, and put their turns in order."""

import math
from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from itertools import groupby

from ...dialogue import Json, Message
from ...errors import DataError
from ..io.columns import CONVERSATION, is_among
from ..io.files import DataFile, Drafts
from ..io.tables import Table, cell_text
from ..records import split_name

ORDER = (
    "turn turn_id turn_index turn_idx turn_number turn_no",
    "order position sequence seq message_index utterance_index utterance_idx",
    "timestamp",
    "created_at sent_at datetime time",
)
REPLY_TO = (
    "in_response_to_tweet_id in_reply_to_status_id in_reply_to_tweet_id in_reply_to in_reply_to_id",
    "reply_to reply_to_id reply_to_message_id parent_id parent_message_id parent",
)
_KINDS = "conversation conv dialogue dialog session chat thread ticket call case interaction"
_SUFFIXES = "id no nr num number ref key uuid sid"
# These may as well number single rows, so they count only where their cells repeat.
_LIKELY = " ".join(kind + suffix for kind in _KINDS.split() for suffix in ("", *_SUFFIXES.split()))


def conversation_names(table: Table) -> list[str]:
    """The usual names of the column of conversations, and then those that it may have in this table."""
    names = list(CONVERSATION)
    for group in (_LIKELY, "id"):
        # Among posts that answer each other, a few repeats of an id are a fault and no conversation.
        repeats = 2 if group == "id" and table.candidates({"reply_to": REPLY_TO}) else 1
        for at, name in enumerate(table.header):
            cells = list(map(str, table.first_cells(at))) if is_among(name, [group]) else []
            if len(set(cells)) < len(cells) and repeats * len(set(cells)) <= len(cells):
                names.append(table.name_at(at))
    return names


def has_conversations(table: Table, taken: Container[int]) -> bool:
    """Whether some column of conversations has two rows for one. Those `taken` are known to be something else."""
    named = (at for at, name in enumerate(table.header) if is_among(name, [*CONVERSATION, _LIKELY]))
    positions = {str(at): at for at in named if at not in taken}
    seen: set[int] = set()
    for _, row in table.quietly().fields({}, at=positions) if positions else ():
        ids = {hash((at, str(cell))) for at, cell in row.items() if cell not in (None, "")}
        if not seen.isdisjoint(ids):
            return True
        seen |= ids
    return False


def conversation_of(row: Mapping[str, Json]) -> str | None:
    """A row's id, or None in a table without the column."""
    if "conversation" not in row:
        return None
    cell = row["conversation"]
    return (str(cell) if isinstance(cell, list | dict) else cell_text(cell)).strip()


@dataclass
class Conversation:
    id: str | None
    place: str
    split: str | None = None
    turns: list[tuple[Json, Message]] = field(default_factory=list)  # each with its cell of the order column

    def add(self, row: Mapping[str, Json], *messages: Message) -> None:
        if name := cell_text(row.get("split")).strip():
            split = split_name(name)
            if self.split not in (None, split):
                raise DataError(f"conversation {self.id} is in both {self.split} and {split}. Rename one.")
            self.split = split
        self.turns += [(row.get("order"), message) for message in messages]

    def put_in_order(self, file: DataFile) -> None:
        # A clock may repeat, and so may the number of a pair of turns, but then the rows are in order already.
        cells, kept = [cell_text(cell).strip() for cell, _ in self.turns], "(the rows' order was kept)"
        runs = [cell for cell, _ in groupby(cells)]
        if len(set(runs)) < len(runs) and all(map(str.isdecimal, cells)):
            return file.skip(f"turn orders that repeat, as if an id were used twice {kept}", self.place)
        for parse in (_number, _time):
            with suppress(ValueError):
                self.turns = sorted(self.turns, key=lambda turn: parse(cell_text(turn[0]).strip()))
                return
        file.skip(f"turn orders that are not numbers or ISO times {kept}", self.place)

    def finished(self, table: Table) -> Drafts:
        if messages := [message for _, message in self.turns]:
            yield self.place, partial(dict, id=self.id, split=self.split or table.split, messages=messages)


def _number(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return int(text) if text.isdecimal() else number  # ids may have more digits than a float


def _time(text: str) -> float:
    time = datetime.fromisoformat(text)
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
