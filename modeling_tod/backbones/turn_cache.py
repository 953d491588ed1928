"""The key-value cache of a turn-causal encoder in PyTorch."""

from itertools import accumulate, pairwise

import torch
from torch import Tensor

from ...inference.exchange_cache import Exchange, ExchangeCache
from ..layout import Layout


class TurnCache(ExchangeCache[Tensor]):
    """Every layer's keys and values, and the final states, of the exchanges that were encoded last.

    Pass it with whole windows each time. A row's leading exchanges that it knows are not encoded again. It serves
    encoders with BERT's layers on a CPU; elsewhere the whole window is encoded, with the same result. It belongs to one
    model and one thread.

    Args:
        max_bytes: How much to keep, of any number of dialogues. By default it keeps the last pass.
    """

    def _begin(self, exchanges: list[Exchange[Tensor]]) -> None:
        self._exchanges = exchanges
        self._cached = [None if each.cached is None else each.cached.unbind() for each in exchanges]
        self._new_sizes = [each.size for each in exchanges if each.cached is None]
        self._new: list[tuple[Tensor, ...]] = []  # for each call of `extend`, the rows of each new exchange

    def reuse(self, ids: Tensor, layout: Layout) -> Tensor:
        """Start a pass over the layout's tokens, which have these ids. Return those that must be encoded."""
        tokens, key_counts = torch.stack([ids, layout["positions"]], 1).numpy(), layout["key_counts"].tolist()
        rows = [slice(*row) for row in pairwise([0, *layout["lengths"].cumsum(0).tolist()])]
        self._begin([each for row in rows for each in self.find(tokens[row], dict.fromkeys(key_counts[row]))])
        ends = zip(accumulate(each.size for each in self._exchanges), self._exchanges, strict=True)
        return torch.tensor([at for end, each in ends if each.cached is None for at in range(end - each.size, end)])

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
        self.keep({key: torch.stack(next(new)) if cached is None else cached for key, _, cached in self._exchanges})
        self._begin([])
        return states
