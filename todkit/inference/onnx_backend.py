"""The ONNX Runtime backend: an export's encoder graph, and a graph for each of its heads."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, cast

import numpy as np

from ..errors import UsageError
from ..tokenization.turns import pad_rows
from .backend import Arrays, Cache, unit_length
from .exchange_cache import ExchangeCache
from .fused_encoder import FusedEncoder
from .onnx_session import WEIGHTS_KEY, OnnxGraph
from .row_layout import head_inputs, pooled_tokens, turn_spans
from .shared_rows import fewest_rows, unpadded_rows

if TYPE_CHECKING:
    from ..configuration.todbert import TodBertConfig

ENCODER_INPUTS = ("input_ids", "attention_mask", "turn_mask")


class OnnxBackend:
    """See `Backend`. `encoder` is the fused graph, or else the standard one, which reads padded batches.

    A model whose one task has no graph in `heads` answers with the encoder's outputs.
    """

    def __init__(
        self,
        config: "TodBertConfig",
        encoder: OnnxGraph,
        heads: Mapping[str, Callable[[Arrays], Arrays]],
        tables: dict[str, Arrays],
    ) -> None:
        self.config, self.encoder, self.heads, self.tables = config, encoder, heads, tables
        self.fused = FusedEncoder(config, encoder) if "past" in encoder.inputs else None
        self.pads_rows = not self.fused or "dst" in heads  # the other heads cost next to nothing
        self.tolerance = 0.5 if WEIGHTS_KEY in encoder.metadata else 1e-3

    def _run_standard(self, batch: Arrays) -> Arrays:
        batch = {"turn_mask": np.zeros_like(batch["input_ids"])} | batch
        if WEIGHTS_KEY not in self.encoder.metadata:
            return self.encoder(batch)
        # Each row runs without the others and without its padding, so that neither sways its rounding.
        real = batch["attention_mask"] != 0
        rows = [
            self.encoder({name: batch[name][None, n, own] for name in ENCODER_INPUTS}) for n, own in enumerate(real)
        ]
        for row in (row for row in rows if "states" in row):
            row["states"] = np.pad(row["states"], ((0, 0), (0, real.shape[1] - row["states"].shape[1]), (0, 0)))
        return {name: np.concatenate([row[name] for row in rows]) for name in self.encoder.outputs}

    def run(self, batches: Mapping[str, Arrays], cache: Cache | None) -> dict[str, Arrays]:
        if not self.heads and not self.fused:
            ((task, batch),) = batches.items()
            encoded = self._run_standard(batch)
            return {task: encoded | {"context_vectors": encoded["embedding"]}}
        rows = {task: unpadded_rows(batch) for task, batch in batches.items()}
        spans = {row: turn_spans(self.config, row) for row in set().union(*rows.values())}
        shared, holders = fewest_rows(self.config, rows)
        if self.fused:
            states = self.fused(shared, [spans[row] for row in shared], cast(ExchangeCache[np.ndarray] | None, cache))
        else:
            states = list(self._run_standard(dict(zip(ENCODER_INPUTS, pad_rows(shared), strict=False)))["states"])
        outputs = {}
        for task, batch in batches.items():
            head = self.heads.get(task, self._embedding_head)
            own = [spans[row] for row in rows[task]], [states[number] for number in holders[task]]
            wanted = getattr(head, "inputs", ("states",) if task in self.heads else ("means",))
            inputs = head_inputs(self.config, batch["turn_mask"], *own, wanted)
            outputs[task] = head(batch | inputs | self.tables.get(task, {}))
        return outputs

    def _embedding_head(self, batch: Arrays) -> Arrays:
        return {
            "context_vectors": unit_length(batch["means"]) if self.config.similarity == "cosine" else batch["means"]
        }

    def embed(self, rows: Sequence[Sequence[int]]) -> np.ndarray:
        if not self.fused:
            return self._run_standard(dict(zip(ENCODER_INPUTS, pad_rows(rows), strict=False)))["embedding"]
        whole = list(map(tuple, rows))
        spans = [turn_spans(self.config, row) for row in whole]
        pairs = zip(self.fused(whole, spans, None), spans, strict=True)
        means = np.array([states[pooled_tokens(self.config, turns[-1])].mean(0) for states, turns in pairs])
        return self._embedding_head({"means": means})["context_vectors"]

    def new_cache(self, max_bytes: int | None = None) -> Cache | None:
        return ExchangeCache[np.ndarray](max_bytes) if self.fused and self.config.turn_causal else None

    def get_table(self, task: str, name: str) -> np.ndarray:
        if name not in self.tables.get(task, {}):
            raise UsageError("This export has its head built into the graph. Export the checkpoint again to change it.")
        return self.tables[task][name]

    def set_tables(self, task: str, tables: Arrays) -> None:
        self.tables[task] = self.tables[task] | tables
