"""Text handling for an encoder without a head, which answers with a dialogue's vector."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from ...errors import UsageError
from ...tokenization.turns import TurnEncoder
from ...tokenization.windows import Turn, Window
from ..answers import Answer
from ..backend import Arrays
from .base import Beliefs, Options, Processor


class EmbeddingProcessor(Processor[np.ndarray]):
    name = "embedding"
    options = ("max_length",)

    def answered_turns(self, roles: Sequence[str]) -> list[int]:
        return list(range(len(roles)))

    def windows(
        self, turns: Sequence[Turn], answered: Sequence[int], encoder: TurnEncoder, options: Options
    ) -> list[Window]:
        """Cut as `encode_dialogue` does."""
        length, most = cast(int, options.get("max_length", self.config.window)), self.config.max_position_embeddings
        if not 3 <= length <= most:
            raise UsageError(f"max_length must be at least 3, and the model takes {most} tokens. It is {length}.")
        contexts = ([turn for turn in turns if turn.index <= last] for last in answered)
        return [encoder.last_window(context, length) for context in contexts]

    def decode(self, outputs: Arrays, rows: Sequence[Window], options: Options) -> list[np.ndarray]:
        return list(outputs["context_vectors"])

    def answer(self, turn: Turn, results: Sequence[np.ndarray], beliefs: Beliefs, options: Options) -> Answer:
        dense = self.config.dense_layers  # zeros fill their output up to the encoder's width
        return {"embedding": results[0][: dense[-1]["out_features"] if dense else None].tolist()}

    def empty_answer(self, options: Options) -> Answer:
        return {"embedding": []}
