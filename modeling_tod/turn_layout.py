"""Which turn and which exchange each packed token belongs to, as the markers show."""

import torch
from torch import Tensor

from ..configuration.todbert import TodBertConfig
from ..errors import UsageError
from .kernels.packing import Packing


class TurnLayout:
    """Turns and exchanges are numbered from 1 across the batch. `[CLS]` is a turn of its row's first exchange.

    An exchange is a system turn with the user turn right after it. A turn without that partner is one by itself.
    `turn_mask` [batch, length] marks the markers of the turns that get an answer; a row with no mark answers its last.
    """

    def __init__(
        self, config: TodBertConfig, input_ids: Tensor | None, packing: Packing, turn_mask: Tensor | None = None
    ) -> None:
        self.config, self.packing = config, packing
        if None in (config.usr_token_id, config.sys_token_id) and (config.pooling != "cls" or config.turn_causal):
            raise UsageError(
                "last_turn pooling and turn_causal need usr_token_id and sys_token_id from the tokenizer in the config."
            )
        rank = packing.rank
        is_user = is_system = torch.zeros_like(rank, dtype=torch.bool)
        # Word vectors show no markers, so they count as one turn.
        if input_ids is not None and config.usr_token_id is not None and config.sys_token_id is not None:
            ids = packing.pack(input_ids)
            is_user, is_system = ids.eq(config.usr_token_id), ids.eq(config.sys_token_id)
        self.opens = (rank == 0) | is_user | is_system  # [tokens], like the next three
        self.turn = self.opens.cumsum(0)
        self.is_user = is_user[self.opens][self.turn - 1]
        continues = (rank == 1) | (is_user & is_system[self.opens].roll(1)[self.turn - 1])
        self.exchange = (self.opens & ~continues | (rank == 0)).cumsum(0)

        rows = torch.arange(packing.shape[0], device=rank.device)
        turns = self._of_rows("amax")
        if turn_mask is not None:
            marked = packing.pack(turn_mask).bool()
            unmarked = ~torch.isin(rows, packing.sequence[marked])
            rows, order = torch.cat([packing.sequence[marked], rows[unmarked]]).sort(stable=True)
            turns = torch.cat([self.turn[marked], turns[unmarked]])[order]
        self.answer_row, self.answer_turn = rows, turns  # each [answers]

    def _of_rows(self, reduce: str) -> Tensor:
        """Each row's first or last turn, and 0 for a row of padding."""
        blank = self.turn.new_zeros(self.packing.shape[0])
        return blank.scatter_reduce(0, self.packing.sequence, self.turn, reduce, include_self=False)

    @property
    def _pooled_turns(self) -> Tensor:
        # Under turn-causal attention [CLS] sees only the first exchange, so the turn's own marker stands in for it.
        if self.config.pooling == "cls" and not self.config.turn_causal:
            return self._of_rows("amin")[self.answer_row]
        return self.answer_turn

    @property
    def pooled(self) -> Tensor:
        """[tokens]: those that `pool` reads."""
        inside = torch.isin(self.turn, self._pooled_turns)
        return inside & self.opens if self.config.pooling == "cls" else inside

    def pool(self, states: Tensor, pooled: Tensor) -> Tensor:
        """The states of the `pooled` tokens -> [answers, hidden]"""
        turns, count = self.turn[pooled], int(self.opens.sum()) + 1
        sums = states.new_zeros(count, states.shape[1]).index_add(0, turns, states)
        return (sums / turns.bincount(minlength=count).clamp(min=1)[:, None])[self._pooled_turns]

    def ages(self) -> list[Tensor]:
        """For each row, [answers, tokens]: how many turns before an answer's exchange ends each token was said.

        The exchange's own user and system turns are 0 and 1, the one before has 2 and 3, and later ones are negative.
        """
        answered = self.exchange[self.opens][self.answer_turn - 1]
        counts = self.answer_row.bincount(minlength=self.packing.shape[0]).tolist()
        said = (2 * self.exchange - (~self.is_user).long()).split(self.packing.lengths)
        return [2 * now[:, None] - then for now, then in zip(answered.split(counts), said, strict=True)]
