"""What a turn-causal encoder remembers of one dialogue between its turns."""

from collections.abc import Hashable

import torch
from torch import Tensor


class TurnCache:
    """Every layer's keys and values, and the final states, of the tokens that were encoded last.

    Pass it with the whole window each time. The leading exchanges that have not changed are not encoded again. It
    serves encoders with BERT's layers on a CPU; elsewhere the whole window is encoded, with the same result.
    """

    def __init__(self) -> None:
        self._rows: dict[Hashable, Tensor] = {}  # each has a row for every token
        self._tokens: Tensor | None = None  # [tokens, 2]: id, and where its exchange ends

    def reuse(self, ids: Tensor, ends: Tensor) -> int:
        """Forget all that does not hold for these tokens, and return how many of them are known."""
        old, self._pending, known = self._tokens, torch.stack([ids, ends], 1), 0
        if old is not None:
            shared = min(len(old), len(ids) - 1)  # the last exchange is always encoded
            same = (old[:shared] == self._pending[:shared]).all(1).cumprod(0).sum()
            # Tokens see their whole exchange, so one that has changed anywhere has changed everywhere.
            known = int((ends <= same).sum())
        self._rows = {name: rows[:known] for name, rows in self._rows.items()}
        self._tokens = None  # until `finish`, so that an interrupted pass leaves nothing half known
        return known

    def extend(self, name: Hashable, rows: Tensor) -> Tensor:
        """Append the new tokens' rows, and return all."""
        self._rows[name] = torch.cat([self._rows[name], rows]) if name in self._rows else rows
        return self._rows[name]

    def finish(self, states: Tensor) -> Tensor:
        self._tokens = self._pending
        return self.extend("states", states)
