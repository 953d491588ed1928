"""Find the turns of a row of token ids, and what a head's graph needs to know of them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .backend import Arrays
from .shared_rows import Row

if TYPE_CHECKING:
    from ..configuration.todbert import TodBertConfig

ALL_HEAD_INPUTS = ("means", "pooled", "states", "ages")


class TurnSpan(NamedTuple):
    start: int
    end: int
    exchange: int  # counted from 1
    is_user: bool


def turn_spans(config: TodBertConfig, row: Row) -> list[TurnSpan]:
    """The exchanges are those of `dialogue.exchanges`, and `[CLS]` is a turn of the first."""
    user, system, exchange, spans = config.usr_token_id, config.sys_token_id, 0, list[TurnSpan]()
    starts = [0, *(place for place, token in enumerate(row) if (token == user or token == system) and place)]  # noqa: SIM109
    for start, end in pairwise([*starts, len(row)]):
        is_user = row[start] == user
        exchange += not (start == 1 or (is_user and start > 0 and row[spans[-1].start] == system))
        spans.append(TurnSpan(start, end, exchange, is_user))
    return spans


def pooled_tokens(config: TodBertConfig, turn: TurnSpan) -> range:
    """Return the tokens whose mean is a turn's vector."""
    if config.pooling != "cls":
        return range(turn.start, turn.end)
    return range(turn.start, turn.start + 1) if config.turn_causal else range(1)


def head_inputs(
    config: TodBertConfig,
    turn_mask: np.ndarray,
    spans: Sequence[Sequence[TurnSpan]],
    states: Sequence[np.ndarray],
    wanted: Collection[str],
) -> Arrays:
    """Build at least the `wanted` inputs of a head's graph, from each row's turns and states.

    But for `states` and `means`, they are fields of `Layout` for a padded batch.
    """
    width, marks = turn_mask.shape[1], turn_mask.tolist()
    answers = [(row, turn) for row, own in enumerate(spans) for turn in own if marks[row][turn.start]]
    pooled = [(row, pooled_tokens(config, turn)) for row, turn in answers]
    inputs = {
        "answer_rows": np.array([row for row, _ in answers], np.int64),
        "answer_ages": np.array([2 * turn.exchange for _, turn in answers], np.int64),
    }
    if "means" in wanted:
        inputs["means"] = np.array([states[row][own.start : own.stop].sum(0) / len(own) for row, own in pooled])
    if "pooled" in wanted:
        pairs = [(answer, row * width + token) for answer, (row, own) in enumerate(pooled) for token in own]
        inputs["pooled"] = np.array(pairs, np.int64).T.copy()
    if "states" in wanted:
        inputs["states"] = np.zeros((len(spans), width, config.hidden_size), np.float32)
        for row, own in enumerate(spans):
            inputs["states"][row, : own[-1].end] = states[row][: own[-1].end]
    if "ages" in wanted:
        inputs["ages"] = np.zeros(turn_mask.shape, np.int64)
        for row, turn in ((row, turn) for row, own in enumerate(spans) for turn in own):
            inputs["ages"][row, turn.start : turn.end] = 2 * turn.exchange - (not turn.is_user)
    return inputs
