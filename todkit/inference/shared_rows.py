"""Let several heads read one pass of the encoder, though each has built a batch of its own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from .backend import Arrays

if TYPE_CHECKING:
    from ..configuration.todbert import TodBertConfig

Row = tuple[int, ...]


def _starts_with(config: TodBertConfig, row: Row, start: Row) -> bool:
    """Tell whether the states of `start` are the first of `row`. Under turn-causal attention, whole exchanges are."""
    if row[: len(start)] != start or not config.turn_causal or row == start:
        return row == start
    user, system = config.usr_token_id, config.sys_token_id
    speaker = next((token for token in reversed(start) if token in (user, system)), None)
    following = row[len(start)]
    return speaker is not None and (following == system or following == speaker == user)


def unpadded_rows(batch: Arrays) -> list[Row]:
    """Return the real tokens of a batch's contexts, and then of its responses."""
    sides = [
        (batch[f"{side}input_ids"], batch[f"{side}attention_mask"])
        for side in ("", "response_")
        if f"{side}input_ids" in batch
    ]
    return [
        tuple(row[:length])
        for ids, mask in sides
        for row, length in zip(ids.tolist(), mask.sum(1).tolist(), strict=True)
    ]


def fewest_rows(config: TodBertConfig, rows: Mapping[str, Sequence[Row]]) -> tuple[list[Row], dict[str, list[int]]]:
    """Return the fewest rows that hold every task's, longest first, and for each task's row the one that holds it."""
    kept: list[Row] = []
    holder: dict[Row, int] = {}
    for row in sorted(dict.fromkeys(row for own in rows.values() for row in own), key=len, reverse=True):
        holder[row] = next((number for number, other in enumerate(kept) if _starts_with(config, other, row)), len(kept))
        kept += [row] * (holder[row] == len(kept))
    return kept, {task: [holder[row] for row in own] for task, own in rows.items()}
