"""Let several heads read one pass of the encoder, though each has built a batch of its own."""

from collections.abc import Mapping, Sequence
from itertools import accumulate

import torch
from torch import Tensor

from ..configuration.todbert import TodBertConfig
from ..tokenization.turns import pad_rows

Row = tuple[int, ...]


def _holds(config: TodBertConfig, row: Row, start: Row) -> bool:
    """Whether the states of `start` are the first of `row`. Under turn-causal attention, whole exchanges are."""
    if row[: len(start)] != start or not config.turn_causal or row == start:
        return row == start
    user, system = config.usr_token_id, config.sys_token_id
    speaker = next((token for token in reversed(start) if token in (user, system)), None)
    following = row[len(start)]
    return speaker is not None and (following == system or following == speaker == user)


def rows_of(batch: Mapping[str, Tensor]) -> list[Row]:
    """The real tokens of a head's batch, in the order in which its layout has them."""
    sides = [side for side in ("", "response_") if f"{side}input_ids" in batch]
    return [
        tuple(ids[:length])
        for side in sides
        for ids, length in zip(
            batch[f"{side}input_ids"].tolist(), batch[f"{side}attention_mask"].sum(1).tolist(), strict=True
        )
    ]


def shared_rows(config: TodBertConfig, asked: Sequence[Sequence[Row]]) -> tuple[dict[str, Tensor], list[Tensor]]:
    """The fewest rows that hold every head's, longest first, and the places of each head's tokens in them."""
    kept: list[Row] = []
    holder: dict[Row, int] = {}
    for row in sorted(dict.fromkeys(row for rows in asked for row in rows), key=len, reverse=True):
        holder[row] = next((number for number, other in enumerate(kept) if _holds(config, other, row)), len(kept))
        kept += [row] * (holder[row] == len(kept))
    starts = list(accumulate(map(len, kept), initial=0))
    tokens = [torch.cat([starts[holder[row]] + torch.arange(len(row)) for row in rows]) for rows in asked]
    ids, mask = map(torch.from_numpy, pad_rows(list(map(list, kept))))
    return {"input_ids": ids, "attention_mask": mask}, tokens
