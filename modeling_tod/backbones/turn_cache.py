"""The key-value cache of a turn-causal encoder."""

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
    key: bytes  # a hash of its tokens and all before them in their row, which is all that its states depend on
    tokens: range  # among those of the pass
    cached: Tensor | None  # [2 * layers + 1, tokens, hidden]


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
        self._entries = LRUCache[bytes, Tensor](sys.maxsize if max_bytes is None else max_bytes, attrgetter("nbytes"))
        self._begin([])

    @property
    def nbytes(self) -> int:
        return int(self._entries.currsize)

    def _begin(self, exchanges: list[_Exchange]) -> None:
        self._exchanges = exchanges
        self._cached = [None if each.cached is None else each.cached.unbind() for each in exchanges]
        self._new_sizes = [len(each.tokens) for each in exchanges if each.cached is None]
        self._new: list[tuple[Tensor, ...]] = []  # for each call of `extend`, the rows of each new exchange

    def reuse(self, ids: Tensor, layout: Layout) -> Tensor:
        """Start a pass over the layout's tokens, which have these ids. Return those that must be encoded."""
        self._begin(list(self._split_exchanges(ids, layout)))
        new = [token for each in self._exchanges if each.cached is None for token in each.tokens]
        self.reused_tokens += len(ids) - len(new)
        return torch.tensor(new)

    def _split_exchanges(self, ids: Tensor, layout: Layout) -> Iterator[_Exchange]:
        tokens = torch.stack([ids, layout["positions"], layout["key_counts"]], 1).numpy()
        key_counts = layout["key_counts"].tolist()
        for first, last in pairwise([0, *layout["lengths"].cumsum(0).tolist()]):
            digest, start, is_cached = sha256(), first, True
            while start < last:
                end = first + key_counts[start]
                digest.update(tokens[start:end].tobytes())
                key = digest.digest()
                cached = self._entries.get(key) if is_cached and end < last else None  # the last is always encoded
                yield _Exchange(key, range(start, end), cached)
                start, is_cached = end, cached is not None

    def extend(self, rows: Tensor) -> Tensor:
        """Join the new tokens' rows with the cached ones. Each pass makes the same calls in the same order."""
        part = len(self._new)
        self._new.append(rows.flatten(1).split(self._new_sizes))
        new = iter(self._new[part])
        joined = torch.cat([next(new) if cached is None else cached[part] for cached in self._cached])
        return joined.to(rows.dtype).unflatten(1, rows.shape[1:])

    def finish(self, states: Tensor) -> Tensor:
        """Call `extend` on the final states. Only now is the cache filled, so an interrupted pass leaves no trace."""
        states, new = self.extend(states), zip(*self._new, strict=True)
        whole = {each.key: torch.stack(next(new)) if each.cached is None else each.cached for each in self._exchanges}
        if self.max_bytes is None:
            self._entries.clear()
        # An exchange must outlast the later ones, which need it.
        for key, rows in reversed(whole.items()):
            if rows.nbytes <= self._entries.maxsize:
                self._entries[key] = rows
        self._begin([])
        return states
