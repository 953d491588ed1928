"""Candidate replies with their vectors."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from ..errors import UsageError
from .answers import Reply


class ResponseIndex:
    """Replies that one model has encoded. `TodBertForResponseSelection.build_index` makes one."""

    def __init__(self, texts: Sequence[str], vectors: Tensor) -> None:
        self.texts, self.vectors = list(texts), vectors

    def __len__(self) -> int:
        return len(self.texts)

    def search(self, contexts: Tensor, top_k: int) -> list[list[Reply]]:
        """The best replies for each context's vector, best first."""
        if top_k < 1:
            raise UsageError(f"top_k must be at least 1, not {top_k}.")
        best = (contexts.to(self.vectors) @ self.vectors.T).topk(min(top_k, len(self)))
        return [
            [{"text": self.texts[index], "score": score} for index, score in zip(indices, scores, strict=True)]
            for indices, scores in zip(best.indices.tolist(), best.values.tolist(), strict=True)
        ]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file, which holds the texts too."""
        texts = torch.frombuffer(bytearray(json.dumps(self.texts).encode()), dtype=torch.uint8)
        partial = Path(f"{os.fspath(path)}.partial")
        partial.write_bytes(save({"vectors": self.vectors.contiguous(), "texts": texts}))
        partial.replace(path)

    @staticmethod
    def is_in(path: str | os.PathLike[str]) -> bool:
        """Whether a file starts as a saved index does: with the length of its header, which no text does."""
        if not os.path.isfile(path):
            return False
        with open(path, "rb") as file:
            return file.read(9)[4:] == b"\0\0\0\0{"

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            saved = load_file(path)
            return cls(json.loads(saved["texts"].numpy().tobytes()), saved["vectors"])
        except (SafetensorError, KeyError, ValueError) as error:
            raise UsageError(f"{path} is not a whole response index ({error}). Build and save it again.") from None
