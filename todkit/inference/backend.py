"""What answering needs from the library that runs a model."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

Arrays = dict[str, np.ndarray]


class Cache(Protocol):
    """The encoder's states of earlier exchanges."""

    reused_tokens: int

    @property
    def nbytes(self) -> int: ...


class Backend(Protocol):
    """Runs an encoder and its heads, from arrays to arrays."""

    pads_rows: bool  # a row costs as much as the longest in its batch

    @property
    def tolerance(self) -> float:
        """The relative error that its number type can give a vector."""

    def run(self, batches: Mapping[str, Arrays], cache: Cache | None) -> dict[str, Arrays]:
        """Run each task's head on its batch. Rows that the batches share are encoded once."""

    def embed(self, rows: Sequence[Sequence[int]]) -> np.ndarray:
        """Return the vector of each row's last turn, at unit length if the model compares by cosine."""

    def new_cache(self, max_bytes: int | None = None) -> Cache | None:
        """Return a cache for `run`, or None if this model can use none."""

    def get_table(self, task: str, name: str) -> np.ndarray:
        """Return one of a head's tables: the arrays that can change without training, such as its prototypes."""

    def set_tables(self, task: str, tables: Arrays) -> None:
        """Replace some of a head's tables."""


def unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12)


def log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))
