"""What a turn-causal encoder remembers of dialogues between their turns."""

import sys
from collections.abc import Iterator
from hashlib import sha256
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

import torch
from cachetools import LRUCache
from torch import Tensor

from ..layout import Layout


class _Exchange(NamedTuple):
    key: bytes  # of its tokens and of all before them in their row, which is all that its states depend on
    tokens: range  # among those of the pass
    known: Tensor | None  # [2 * layers + 1, tokens, hidden]


class TurnCache:
    """Every layer's keys and values, and the final states, of the exchanges that were encoded last.

    Pass it with whole windows each time. A row's leading exchanges that it knows are not encoded again. It serves
    encoders with BERT's layers on a CPU; elsewhere the whole window is encoded, with the same result. It belongs to one
    model and one thread.

    Args:
        max_bytes: How much to keep, of any number of dialogues. By default it keeps the last pass.
    """

    def __init__(self, max_bytes: int | None = None) -> None:
        self.max_bytes = max_bytes
        self.reused_tokens = 0
        self._kept = LRUCache[bytes, Tensor](sys.maxsize if max_bytes is None else max_bytes, attrgetter("nbytes"))
        self._begin([])

    @property
    def nbytes(self) -> int:
        return int(self._kept.currsize)

    def _begin(self, exchanges: list[_Exchange]) -> None:
        self._exchanges = exchanges
        self._known = [None if each.known is None else each.known.unbind() for each in exchanges]
        self._new_sizes = [len(each.tokens) for each in exchanges if each.known is None]
        self._new: list[tuple[Tensor, ...]] = []  # for each call of `extend`, the rows of each new exchange

    def reuse(self, ids: Tensor, layout: Layout) -> Tensor:
        """Start a pass over the layout's tokens, which have these ids. Returns those that must be encoded."""
        self._begin(list(self._exchanges_of(ids, layout)))
        new = [token for each in self._exchanges if each.known is None for token in each.tokens]
        self.reused_tokens += len(ids) - len(new)
        return torch.tensor(new)

    def _exchanges_of(self, ids: Tensor, layout: Layout) -> Iterator[_Exchange]:
        tokens, seen = (
            torch.stack([ids, layout["positions"], layout["key_counts"]], 1).numpy(),
            layout["key_counts"].tolist(),
        )
        for first, last in pairwise([0, *layout["lengths"].cumsum(0).tolist()]):
            digest, start, is_known = sha256(), first, True
            while start < last:
                end = first + seen[start]
                digest.update(tokens[start:end].tobytes())
                key = digest.digest()
                known = self._kept.get(key) if is_known and end < last else None  # the last is always encoded
                yield _Exchange(key, range(start, end), known)
                start, is_known = end, known is not None

    def extend(self, rows: Tensor) -> Tensor:
        """From the new tokens' rows to those of all. Each pass calls this for the same things in the same order."""
        part = len(self._new)
        self._new.append(rows.flatten(1).split(self._new_sizes))
        new = iter(self._new[part])
        joined = torch.cat([next(new) if known is None else known[part] for known in self._known])
        return joined.to(rows.dtype).unflatten(1, rows.shape[1:])

    def finish(self, states: Tensor) -> Tensor:
        """`extend` for the final states. Only now is anything kept, so an interrupted pass leaves no trace."""
        states, new = self.extend(states), zip(*self._new, strict=True)
        whole = {each.key: torch.stack(next(new)) if each.known is None else each.known for each in self._exchanges}
        if self.max_bytes is None:
            self._kept.clear()
        # An exchange must outlast the later ones, which need it.
        self._kept.update((key, rows) for key, rows in reversed(whole.items()) if rows.nbytes <= self._kept.maxsize)
        self._begin([])
        return states
