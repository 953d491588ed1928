"""Text handling for response selection."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, cast

import numpy as np

from ...dialogue import exchange_ends, plain
from ...errors import UsageError
from ...tokenization.windows import Turn, Window
from ..answers import Answer
from ..backend import Arrays
from ..response_index import ResponseIndex
from .base import Beliefs, Options, Processor, top_k_option

if TYPE_CHECKING:
    from ..predictor import Predictor


class ResponseProcessor(Processor[Answer]):
    name = "response"
    options = ("top_k", "candidates")
    index: ResponseIndex | None = None  # the replies that serve when a call names none
    # Any thread may replace these two, so a call reads each only once. The model drops them when its weights change.
    last_built: tuple[list[str], ResponseIndex] | None = None
    last_checked: ResponseIndex | None = None

    def answered_turns(self, roles: Sequence[str]) -> list[int]:
        return exchange_ends(roles)

    def build_index(self, texts: Iterable[str], predictor: Predictor, batch_size: int = 64) -> ResponseIndex:
        listed = [] if isinstance(texts, str) else list(cast(Iterable[str], plain(texts)))
        distinct = list(dict.fromkeys(text for text in listed if isinstance(text, str) and text.strip()))
        if not distinct or not all(isinstance(text, str) for text in listed):
            raise UsageError("Candidates must be a list of one or more replies, each a string.")
        return ResponseIndex(distinct, predictor.embed_texts(distinct, "assistant", batch_size))

    def index_of(self, candidates: object, predictor: Predictor) -> ResponseIndex:
        """Encode a list of replies, or check that these weights built an index."""
        if isinstance(candidates, Iterable):
            if isinstance(candidates, Mapping) or not isinstance(listed := plain(candidates), Iterable):
                raise UsageError("Candidates must be a list of replies, and these have keys. Give their texts alone.")
            texts, built = [] if isinstance(listed, str) else list(listed), self.last_built
            if built is None or built[0] != texts:
                self.last_built = built = texts, self.build_index(texts, predictor)
            self.last_checked = built[1]
            return built[1]
        if not hasattr(candidates, "vectors"):  # an index of remote code has a class of its own
            raise UsageError(f"Candidates must be a list of replies, a file or an index, not {candidates!r}.")
        if (index := cast(ResponseIndex, candidates)) is not self.last_checked:
            (now,), saved = self.build_index(index.texts[:1], predictor).vectors, index.vectors[0]
            allowed = predictor.backend.tolerance * np.linalg.norm(now)
            if saved.shape != now.shape or np.linalg.norm(saved - now) > allowed:
                raise UsageError(
                    "Another model built this response index. Give the replies as text, to encode them anew."
                )
            self.last_checked = index
        return index

    def prepare(self, options: Options, predictor: Predictor) -> Options:
        top_k_option(options, 1)
        index = self.index_of(options["candidates"], predictor) if "candidates" in options else self.index
        if index is None and len(predictor.processors) == 1 and not options.get("raw"):
            raise UsageError("This model holds no replies to choose from. Give it candidates.")
        return {"candidates": index}

    def decode(self, outputs: Arrays, rows: Sequence[Window], options: Options) -> list[Answer]:
        vectors, index = outputs["context_vectors"], cast(ResponseIndex | None, options.get("candidates"))
        if options.get("raw"):
            return [{"raw": vector} for vector in vectors]
        if index is None:
            return [self.empty_answer(options) for _ in vectors]
        return [{"responses": best} for best in index.search(vectors, top_k_option(options, 5))]

    def answer(self, turn: Turn, results: Sequence[Answer], beliefs: Beliefs, options: Options) -> Answer:
        return results[0]

    def empty_answer(self, options: Options) -> Answer:
        return {"responses": []}
