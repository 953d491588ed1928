"""The ONNX Runtime backend: an export's encoder graph, and a graph for each of its heads."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..errors import UsageError
from ..tokenization.turns import pad_rows
from .backend import Arrays, Cache
from .optional import import_optional
from .shared_rows import share_rows, unpadded_rows

if TYPE_CHECKING:
    from ..configuration.todbert import TodBertConfig

ENCODER_INPUTS = ("input_ids", "attention_mask", "turn_mask")
# Metadata of a quantized graph. One that has only the first scales its activations by the range of the whole batch.
WEIGHTS_KEY, ACTIVATIONS_KEY = "weights", "activation_scales"


def locate_answers(config: "TodBertConfig", batch: Arrays) -> Arrays:
    """Return what a head's graph needs to know of a batch's turns. These are fields of `Layout`, as padded arrays."""
    ids, real, (rows, columns) = batch["input_ids"], batch["attention_mask"] != 0, batch["turn_mask"].nonzero()
    column, is_user, is_system = np.arange(ids.shape[1]), ids == config.usr_token_id, ids == config.sys_token_id
    opens = is_user | is_system | (column == 0)
    marker = np.maximum.accumulate(opens * column, axis=1)  # the column at which each token's turn starts
    follows_system = np.take_along_axis(is_system, np.roll(marker, 1, axis=1), axis=1)
    exchange = (opens & (column != 1) & ~(is_user & follows_system)).cumsum(1)
    pooled = (marker[rows] == columns[:, None]) & real[rows]
    if config.pooling == "cls":
        pooled = column == columns[:, None] * config.turn_causal
    answers, pooled_columns = pooled.nonzero()
    return {
        "pooled": np.stack([answers, rows[answers] * ids.shape[1] + pooled_columns]),
        "ages": (2 * exchange - ~np.take_along_axis(is_user, marker, axis=1)) * real,
        "answer_rows": rows,
        "answer_ages": 2 * exchange[rows, columns],
        "pooling_weights": (pooled / pooled.sum(1, keepdims=True)).astype(np.float32),
    }


class OnnxGraph:
    """A graph on the CPU. It takes those of a batch's arrays that it has an input for."""

    def __init__(self, path: Path, threads: int | None = None) -> None:
        runtime = import_optional("onnxruntime")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = threads or 0
        # Each graph has its own threads, which must not busy the cores while the next graph runs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self.session = runtime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # the runtime's errors share no narrower class
            raise UsageError(f"ONNX Runtime cannot load {path}. Export it again. ({error})") from error
        self.inputs = [each.name for each in self.session.get_inputs()]
        self.outputs = [each.name for each in self.session.get_outputs()]
        self.metadata = self.session.get_modelmeta().custom_metadata_map

    def __call__(self, batch: Arrays) -> Arrays:
        outputs = self.session.run(None, {name: batch[name] for name in self.inputs})
        return dict(zip(self.outputs, outputs, strict=True))


class OnnxBackend:
    """See `Backend`. A model whose one task has no graph in `heads` answers with the encoder graph's outputs."""

    pads_rows = True

    def __init__(
        self,
        config: "TodBertConfig",
        encoder: OnnxGraph,
        heads: Mapping[str, Callable[[Arrays], Arrays]],
        tables: dict[str, Arrays],
    ) -> None:
        self.config, self.encoder, self.heads, self.tables = config, encoder, heads, tables
        self.tolerance = 0.5 if WEIGHTS_KEY in encoder.metadata else 1e-3

    def encode(self, batch: Arrays) -> Arrays:
        batch = {"turn_mask": np.zeros_like(batch["input_ids"])} | batch
        if WEIGHTS_KEY not in self.encoder.metadata or ACTIVATIONS_KEY in self.encoder.metadata:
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
        if not self.heads:
            ((task, batch),) = batches.items()
            encoded = self.encode(batch)
            return {task: encoded | {"context_vectors": encoded["embedding"]}}
        shared, holders = share_rows(self.config, {task: unpadded_rows(batch) for task, batch in batches.items()})
        states = self.encode(shared)["states"]
        outputs = {}
        for task, batch in batches.items():
            own = {"states": states[holders[task], : batch["input_ids"].shape[1]], **locate_answers(self.config, batch)}
            outputs[task] = self.heads[task](batch | own | self.tables.get(task, {}))
        return outputs

    def embed(self, rows: Sequence[Sequence[int]]) -> np.ndarray:
        ids, mask = pad_rows(rows)
        return self.encode({"input_ids": ids, "attention_mask": mask})["embedding"]

    def new_cache(self, max_bytes: int | None = None) -> None:
        """The graph reads whole windows."""

    def get_table(self, task: str, name: str) -> np.ndarray:
        if name not in self.tables.get(task, {}):
            raise UsageError("This export has its head built into the graph. Export the checkpoint again to change it.")
        return self.tables[task][name]

    def set_tables(self, task: str, tables: Arrays) -> None:
        self.tables[task] = self.tables[task] | tables
