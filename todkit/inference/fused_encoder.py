"""Run an export's fused graph, which computes no padding and no exchange that a cache holds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .exchange_cache import Exchange, ExchangeCache
from .onnx_session import OnnxGraph
from .row_layout import TurnSpan
from .shared_rows import Row

if TYPE_CHECKING:
    from ..configuration.todbert import TodBertConfig

# The graph reads the new tokens of all rows, end to end. Only attention lays them out as padded rows.
FUSED_INPUTS = {
    "input_ids": ("int64", ["tokens"]),
    "positions": ("int64", ["tokens"]),
    "queries": ("int64", ["rows", "queries"]),  # indices of the new tokens
    "keys": ("int64", ["rows", "keys"]),  # indices of the past tokens and then the new ones
    "attention_bias": ("float32", ["rows", 1, "queries", "keys"]),
    "cells": ("int64", ["tokens"]),  # indices in the flattened `queries`
    "past": ("float32", ["past", "hidden"]),  # each layer's keys and then its values, for a blank token and the cached
}
# 8-bit rounding magnifies the least difference, so attention must add its terms in the same order in any batch. It
# does if a row's keys fill whole vector registers, and if it is not the special case of one query.
_KEY_MULTIPLE, _MIN_QUERIES = 16, 2
_MAX_CALL_TOKENS, _MAX_CALL_SCORES = 256, 2**16  # more would not stay in the processor's cache
_HIDDEN = np.float32(-1e30)


class _Work(NamedTuple):
    number: int
    ids: np.ndarray
    exchanges: list[Exchange[np.ndarray]]
    known: int  # leading tokens that are cached


def _calls(work: list[_Work]) -> Iterator[list[_Work]]:
    """Put rows of like length together."""
    call, tokens, queries = list[_Work](), 0, 0
    for each in sorted(work, key=lambda each: -len(each.ids)):
        new = len(each.ids) - each.known
        tokens, queries = tokens + new, max(queries, new)
        if call and (tokens > _MAX_CALL_TOKENS or (len(call) + 1) * queries * len(call[0].ids) > _MAX_CALL_SCORES):
            yield call
            call, tokens, queries = [], new, new
        call.append(each)
    yield call


class FusedEncoder:
    def __init__(self, config: TodBertConfig, graph: OnnxGraph) -> None:
        self.config, self.graph = config, graph
        self._blank = np.zeros((2 * config.num_hidden_layers, 1, config.hidden_size), np.float32)

    def __call__(
        self, rows: Sequence[Row], spans: Sequence[Sequence[TurnSpan]], cache: ExchangeCache[np.ndarray] | None
    ) -> list[np.ndarray]:
        """Return each row's final states."""
        work, states, whole = [], dict[int, np.ndarray](), dict[bytes, np.ndarray]()
        for number, (row, turns) in enumerate(zip(rows, spans, strict=True)):
            ids = np.array(row, np.int64)
            ends = [*{turn.exchange * self.config.turn_causal: turn.end for turn in turns}.values()]
            sizes = (end - start for start, end in zip([0, *ends], ends, strict=False))
            exchanges = cache.find(ids, ends) if cache else [Exchange[np.ndarray](b"", size, None) for size in sizes]
            work.append(_Work(number, ids, exchanges, sum(each.size for each in exchanges if each.cached is not None)))
        for call in _calls(work):
            present, start = self._run(call), 0
            for number, _, exchanges, _ in call:
                parts = []
                for key, size, own in exchanges:
                    if own is None:
                        own, start = present[:, start : start + size], start + size
                    if cache:
                        whole[key] = own if own.base is None else own.copy()  # a view would hold the whole call
                    parts.append(own[-1])
                states[number] = np.concatenate(parts)
        if cache:
            cache.keep(whole)
        return [states[number] for number in range(len(rows))]

    def _run(self, call: Sequence[_Work]) -> np.ndarray:
        """Return [2 * layers + 1, new tokens, hidden]: each layer's keys and values, and the final states."""
        cached = [each.cached[:-1] for work in call for each in work.exchanges if each.cached is not None]
        past = np.concatenate([self._blank, *cached], 1) if cached else self._blank
        width = max(_MIN_QUERIES, *(len(each.ids) - each.known for each in call))
        keys = np.zeros((len(call), -(-len(call[0].ids) // _KEY_MULTIPLE) * _KEY_MULTIPLE), np.int64)
        queries, key_counts = np.zeros((len(call), width), np.int64), np.ones((len(call), 1, width, 1), np.int64)
        positions, cells, old, new = list[int](), list[int](), 1, 0
        for row, (_, ids, exchanges, known) in enumerate(call):
            count = len(ids) - known
            queries[row, :count] = own = np.arange(new, new + count)
            keys[row, :known], keys[row, known : len(ids)] = np.arange(old, old + known), own + past.shape[1]
            for end, each in zip(accumulate(each.size for each in exchanges), exchanges, strict=True):
                if each.cached is None:
                    key_counts[row, 0, end - each.size - known : end - known] = end
            positions += range(known, len(ids))
            cells += range(row * width, row * width + count)
            old, new = old + known, new + count
        inputs = {
            "input_ids": np.concatenate([each.ids[each.known :] for each in call]),
            "positions": np.array(positions, np.int64),
            "queries": queries,
            "keys": keys,
            "attention_bias": (np.arange(keys.shape[1]) >= key_counts) * _HIDDEN,
            "cells": np.array(cells, np.int64),
            "past": past.reshape(-1, past.shape[2]),
        }
        return self.graph(inputs)["present"].reshape(-1, new, past.shape[2])
