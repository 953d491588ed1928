"""What a turn-causal encoder remembers of one dialogue between its turns."""

from collections import defaultdict

import torch
from torch import Tensor


class GrowingRows:
    """Rows that are appended to, one for each token."""

    def __init__(self) -> None:
        self.rows: Tensor | None = None

    def extend(self, rows: Tensor) -> Tensor:
        """Append, and return all rows."""
        self.rows = rows if self.rows is None else torch.cat([self.rows, rows])
        return self.rows


class TurnCache:
    """Every layer's keys and values, and the final states, of the tokens that were encoded last.

    Pass it with the whole window each time. The leading exchanges that have not changed are not encoded again.
    """

    def __init__(self) -> None:
        self.parts: defaultdict[str, GrowingRows] = defaultdict(GrowingRows)
        self._tokens: Tensor | None = None  # [tokens, 2]: id and exchange

    def reuse(self, ids: Tensor, exchanges: Tensor) -> int:
        """Forget all that does not hold for these tokens, and return how many of them are known."""
        old, new, known = self._tokens, torch.stack([ids, exchanges], 1), 0
        if old is not None:
            shared = min(len(old), len(new) - 1)  # the last exchange is always encoded
            same = int((old[:shared] == new[:shared]).all(1).cumprod(0).sum())
            # Tokens see their whole exchange, so one that has changed anywhere has changed everywhere.
            changed = min(tokens[same, 1] for tokens in (old, new) if same < len(tokens))
            known = int((exchanges < changed).sum())
        for part in self.parts.values():
            part.rows = None if part.rows is None else part.rows[:known]
        self._tokens = None  # until `remember`, so that an interrupted pass leaves nothing half known
        return known

    def remember(self, ids: Tensor, exchanges: Tensor) -> None:
        self._tokens = torch.stack([ids, exchanges], 1)
