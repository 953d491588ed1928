"""What a turn-causal encoder computed for earlier exchanges, on either backend."""

import sys
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np


class _Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


Rows = TypeVar("Rows", bound=_Sized)  # [2 * layers + 1, tokens, hidden]: each layer's keys and values, and the states


class Exchange(NamedTuple, Generic[Rows]):
    key: bytes  # a hash of its tokens and all before them in their row, which is all that its states depend on
    size: int
    cached: Rows | None


class ExchangeCache(Generic[Rows]):
    """Keeps the exchanges that were used last. It belongs to one model and one thread.

    Args:
        max_bytes: How much to keep, of any number of dialogues. By default it keeps the last pass.
    """

    def __init__(self, max_bytes: int | None = None) -> None:
        self.max_bytes, self.nbytes, self.reused_tokens = max_bytes, 0, 0
        self._entries = OrderedDict[bytes, Rows]()

    def find(self, tokens: np.ndarray, ends: Iterable[int]) -> list[Exchange[Rows]]:
        """Split a row's tokens into exchanges. Only leading ones count as cached, and never the last."""
        digest, start, is_cached, found = sha256(), 0, True, []
        for end in ends:
            digest.update(tokens[start:end].tobytes() + b"|")
            cached = self._entries.get(digest.digest()) if is_cached and end < len(tokens) else None
            found.append(Exchange(digest.digest(), end - start, cached))
            self.reused_tokens += 0 if cached is None else end - start
            start, is_cached = end, cached is not None
        return found

    def keep(self, exchanges: Mapping[bytes, Rows]) -> None:
        """Store all exchanges of a pass, given in their order."""
        room = sys.maxsize if self.max_bytes is None else self.max_bytes
        if self.max_bytes is None:
            self._entries, self.nbytes = OrderedDict(), 0
        for key, rows in reversed(list(exchanges.items())):  # an exchange must outlast the later ones, which need it
            if key in self._entries:
                self._entries.move_to_end(key)
            elif rows.nbytes <= room:
                self._entries[key], self.nbytes = rows, self.nbytes + rows.nbytes
            while self.nbytes > room:
                self.nbytes -= self._entries.popitem(last=False)[1].nbytes
