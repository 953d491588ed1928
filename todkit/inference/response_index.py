"""Candidate replies with their vectors."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..configuration.staging import staged
from ..dialogue import plain
from ..errors import UsageError
from .answers import Reply
from .backend import Arrays


class ResponseIndex:
    """Replies that one model has encoded. `TodBertForResponseSelection.build_index` makes one."""

    def __init__(self, texts: Sequence[str], vectors: ArrayLike) -> None:
        self.texts, self.vectors = list(texts), np.asarray(vectors)

    def __len__(self) -> int:
        return len(self.texts)

    def search(self, contexts: np.ndarray, top_k: int) -> list[list[Reply]]:
        """Return the best replies for each context's vector, best first."""
        if top_k < 1:
            raise UsageError(f"top_k must be at least 1, not {top_k}.")
        scores = np.array(plain(contexts), self.vectors.dtype) @ self.vectors.T
        best = np.argpartition(-scores, min(top_k, len(self)) - 1)[:, :top_k]
        return [
            [
                {"text": self.texts[index], "score": float(own[index])}
                for index in sorted(indices, key=lambda i: -own[i])
            ]
            for own, indices in zip(scores, best, strict=True)
        ]

    def to_arrays(self) -> Arrays:
        return {"vectors": self.vectors, "texts": np.frombuffer(json.dumps(self.texts).encode(), np.uint8)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(json.loads(arrays["texts"].tobytes()), arrays["vectors"])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file, which holds the texts too."""
        from safetensors.numpy import save

        with staged(Path(path).parent, Path(path).name) as folder:
            (folder / Path(path).name).write_bytes(save(self.to_arrays()))

    @staticmethod
    def is_in(path: str | os.PathLike[str]) -> bool:
        """Tell whether a file starts as a saved index does: with the length of its header, which no text does."""
        if not os.path.isfile(path):
            return False
        with open(path, "rb") as file:
            return file.read(9)[4:] == b"\0\0\0\0{"

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        from safetensors import SafetensorError
        from safetensors.numpy import load_file

        try:
            return cls.from_arrays(load_file(path))
        except (SafetensorError, KeyError, ValueError) as error:
            raise UsageError(f"{path} is not a whole response index ({error}). Build and save it again.") from None
