"""Response selection: a dual encoder whose two sides share their weights."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from transformers.utils import ModelOutput, cached_file, can_return_tuple

from ..configuration.tasks import TodBertResponseConfig
from ..errors import UsageError
from .backbones.checkpoints import HUB_OPTIONS
from .backbones.turn_cache import TurnCache
from .kernels.packing import equal_rows, stack_padded
from .losses.pretraining import rcl_loss, similarity_scores
from .response_index import ResponseIndex
from .task import Answer, TodBertTaskModel, exchange_ends

INDEX_FILE = "responses.index"


@dataclass
class TodBertResponseOutput(ModelOutput):
    """The dot product of a row of `context_vectors` and a row of `response_vectors` is that pair's score."""

    loss: Tensor | None = None
    context_vectors: Tensor | None = None
    response_vectors: Tensor | None = None


class TodBertForResponseSelection(TodBertTaskModel):
    """Ranks candidate replies for a dialogue. Answers `{"responses": [{"text": ..., "score": ...}]}`.

    `index` holds the candidates that serve when a call names none. It is saved and loaded with the model.
    """

    config_class = TodBertResponseConfig
    auto_classes: ClassVar = {"AutoModel": "TodBertForResponseSelection"}
    index: ResponseIndex | None = None

    def __init__(self, config: TodBertResponseConfig) -> None:
        super().__init__(config)
        self.head = nn.Module()  # the scores need no weights of their own
        self.post_init()

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        response_input_ids: Tensor | None = None,
        response_attention_mask: Tensor | None = None,
        turn_mask: Tensor | None = None,
        cache: TurnCache | None = None,
        return_loss: bool = True,
    ) -> TodBertResponseOutput:
        """Encode contexts, responses or both. With both, response i answers context i and the rest are negatives."""
        sides = [(input_ids, attention_mask), (response_input_ids, response_attention_mask)]
        given = [(ids, torch.ones_like(ids) if mask is None else mask) for ids, mask in sides if ids is not None]
        if not given:
            raise UsageError("Give input_ids, response_input_ids or both.")
        ids, mask = given[0]
        if len(given) == 2:  # one pass serves both
            ids, mask = stack_padded(ids, given[1][0]), stack_padded(mask, given[1][1])
            turn_mask = None if turn_mask is None else stack_padded(turn_mask, torch.zeros_like(given[1][0]))

        config = self.config
        vectors = self._encode(ids, mask, turn_mask, cache)
        vectors = normalize(vectors) if config.similarity == "cosine" else vectors
        count = len(vectors) - (0 if response_input_ids is None else len(response_input_ids))
        contexts, responses, loss = vectors[:count], vectors[count:], None
        if return_loss and len(given) == 2:
            if len(responses) < count:
                raise UsageError(f"The loss needs a response for each of the {count} contexts, not {len(responses)}.")
            groups = equal_rows(*given[1]) if config.mask_equal_responses else None
            scores = similarity_scores(contexts, responses, config.similarity, config.temperature)
            loss = rcl_loss(scores, config.symmetric_loss, groups)
        return TodBertResponseOutput(loss=loss, context_vectors=contexts, response_vectors=responses)

    def response_inputs(self, tokenizer: Any, texts: Sequence[str]) -> dict[str, Tensor]:
        """The arguments of `forward` that give these responses."""
        alone = [[{"role": "assistant", "content": text}] for text in texts]
        encoded = tokenizer.encode_dialogues(alone, self.config.window, return_tensors="pt")
        return {f"response_{name}": tensor for name, tensor in encoded.items()}

    @torch.no_grad()
    def build_index(self, tokenizer: Any, texts: Iterable[str], batch_size: int = 64) -> ResponseIndex:
        """Encode each distinct reply once."""
        listed = [] if isinstance(texts, str) else list(texts)
        distinct = list(dict.fromkeys(text for text in listed if isinstance(text, str) and text.strip()))
        if not distinct or not all(isinstance(text, str) for text in listed):
            raise UsageError("Candidates must be a list of one or more replies, each a string.")
        parts = []
        with self.without_dropout():
            for start in range(0, len(distinct), batch_size):
                inputs = self.response_inputs(tokenizer, distinct[start : start + batch_size])
                outputs = self(**{name: each.to(self.device) for name, each in inputs.items()}, return_dict=True)
                parts.append(outputs.response_vectors.float().cpu())
        return ResponseIndex(distinct, torch.cat(parts))

    def check_index(self, tokenizer: Any, index: ResponseIndex) -> None:
        """Raise a ValueError if other weights than these built the index."""
        (saved,), (now,) = index.vectors[:1], self.build_index(tokenizer, index.texts[:1]).vectors
        tolerance = 1e-3 if self.dtype == torch.float32 and self.device.type == "cpu" else 5e-2
        if saved.shape != now.shape or (saved - now).norm() > tolerance * now.norm():
            raise UsageError("Another model built this response index. Give the replies as text, to encode them anew.")

    def answered_turns(self, roles: Sequence[str]) -> list[int]:
        return exchange_ends(roles)

    def read(
        self, outputs: Any, windows: Sequence[Any], index: ResponseIndex | None = None, top_k: int = 5, **_: Any
    ) -> list[Answer]:
        if (index := index or self.index) is None:
            raise UsageError("This model holds no replies to choose from. Give it candidates.")
        return [{"responses": best} for best in index.search(outputs.context_vectors, top_k)]

    def no_answer(self) -> Answer:
        return {"responses": []}

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> Any:
        if kwargs.get("is_main_process", True):
            path = Path(save_directory, INDEX_FILE)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)  # an earlier model's index must not outlive its weights
            if self.index is not None:
                self.index.save(path)
        return super().save_pretrained(save_directory, *args, **kwargs)

    def _get_files_timestamps(self, working_dir: str | os.PathLike[str]) -> dict[str, float]:
        # The index is written before the stock method takes these stamps, and would not count as new for a push.
        stamps = super()._get_files_timestamps(working_dir)
        return {name: stamp for name, stamp in stamps.items() if name != INDEX_FILE}

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        hub = {name: kwargs[name] for name in HUB_OPTIONS if kwargs.get(name) is not None}
        loaded = super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)
        if pretrained_model_name_or_path is not None:
            optional = {
                "_raise_exceptions_for_missing_entries": False,
                "_raise_exceptions_for_connection_errors": False,
            }
            if path := cached_file(pretrained_model_name_or_path, INDEX_FILE, **optional, **hub):
                (loaded[0] if isinstance(loaded, tuple) else loaded).index = ResponseIndex.load(path)
        return loaded
