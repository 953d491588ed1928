"""Response selection: a dual encoder whose two sides share their weights."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import torch
from torch import Tensor
from torch.nn.functional import normalize
from transformers.utils import ModelOutput, cached_file, can_return_tuple

from ..configuration.tasks import TodBertResponseConfig
from ..dialogue import refuse_table
from ..errors import UsageError
from ..tokenization.todbert import TodBertTokenizer
from ..tokenization.windows import Window
from .answers import Answer, Reading
from .backbones.checkpoints import HUB_OPTIONS, IF_PRESENT, Options
from .backbones.encoder import Inputs
from .backbones.turn_cache import TurnCache
from .heads.ranking import RankingHead, joined, plan_pairs
from .layout import Layout
from .response_index import ResponseIndex
from .task import TodBertTaskModel, exchange_ends
from .todbert import Batch, TodBertModel, TodBertPreTrainedModel, given

INDEX_FILE = "responses.index"


@dataclass
class TodBertResponseOutput(ModelOutput):
    """The dot product of a row of `context_vectors` and a row of `response_vectors` is that pair's score."""

    loss: Tensor | None = None
    context_vectors: Tensor | None = None
    response_vectors: Tensor | None = None


class SavesIndex(TodBertPreTrainedModel):
    """Saves and loads its `index` with its weights."""

    index: ResponseIndex | None
    replaced_files = (*TodBertTaskModel.replaced_files, INDEX_FILE)  # an index must not outlive its weights

    def save_own_files(self, folder: Path) -> None:
        super().save_own_files(folder)
        if self.index is not None:
            self.index.save(folder / INDEX_FILE)

    def _load_index(self, name: str | os.PathLike[str], hub: Options) -> None:
        if path := cached_file(name, INDEX_FILE, **IF_PRESENT, **hub):
            self.index = ResponseIndex.load(path)

    @classmethod
    def from_pretrained(
        cls, pretrained_model_name_or_path: str | os.PathLike[str] | None, *args: object, **kwargs: object
    ) -> Self:
        hub = {name: kwargs[name] for name in HUB_OPTIONS if kwargs.get(name) is not None}
        loaded = super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)
        if pretrained_model_name_or_path is not None:
            (loaded[0] if isinstance(loaded, tuple) else loaded)._load_index(pretrained_model_name_or_path, hub)
        return loaded


class TodBertForResponseSelection(SavesIndex, TodBertTaskModel):
    """Ranks candidate replies for a dialogue. Answers `{"responses": [{"text": ..., "score": ...}]}`.

    `index` holds the candidates that serve when a call names none. It is saved and loaded with the model.
    """

    config_class = TodBertResponseConfig
    auto_classes: ClassVar = {"AutoModel": "TodBertForResponseSelection"}
    index: ResponseIndex | None = None
    head: RankingHead

    def __init__(self, config: TodBertResponseConfig, encoder: TodBertModel | None = None) -> None:
        super().__init__(config, encoder)
        self.head = RankingHead()
        self.post_init()

    def layout_of(self, batch: Batch, as_padded: bool = False) -> Layout:
        ids, mask, responses, response_mask = (
            batch.get(side + name) for side in ("", "response_") for name in ("input_ids", "attention_mask")
        )
        if ids is None:
            ids, mask, responses = batch["response_input_ids"], response_mask, None
        return plan_pairs(self.config, ids, mask, responses, response_mask, batch.get("turn_mask"), 0 * ids, as_padded)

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
        layout: Layout | None = None,
    ) -> TodBertResponseOutput:
        """Encode contexts, responses or both. With both, response i answers context i and the rest are negatives."""
        sides = given(input_ids=input_ids, response_input_ids=response_input_ids)
        if not sides:
            raise UsageError("Give input_ids, response_input_ids or both.")
        if layout is None:
            masks = given(
                attention_mask=attention_mask, response_attention_mask=response_attention_mask, turn_mask=turn_mask
            )
            layout = self.layout_of({**sides, **masks})
        states, _ = self.bert.encode(Inputs(joined(*sides.values())), layout, cache)
        vectors = self.head(states, layout, 0 if response_input_ids is None else response_input_ids.shape[0])
        contexts, responses = map(normalize, vectors) if self.config.similarity == "cosine" else vectors
        loss = self.head.loss(self.config, contexts, responses, layout) if return_loss and len(sides) == 2 else None
        return TodBertResponseOutput(loss=loss, context_vectors=contexts, response_vectors=responses)

    def response_inputs(self, tokenizer: TodBertTokenizer, texts: Sequence[str]) -> dict[str, Tensor]:
        """The arguments of `forward` that give these responses."""
        alone = [[{"role": "assistant", "content": text}] for text in texts]
        encoded = tokenizer.encode_dialogues(alone, self.config.window, return_tensors="pt")
        return {f"response_{name}": tensor for name, tensor in encoded.items()}

    @torch.no_grad()
    def build_index(self, tokenizer: TodBertTokenizer, texts: Iterable[str], batch_size: int = 64) -> ResponseIndex:
        """Encode each distinct reply once."""
        refuse_table(texts)
        listed = [] if isinstance(texts, str) else list(texts)
        distinct = list(dict.fromkeys(text for text in listed if isinstance(text, str) and text.strip()))
        if not distinct or not all(isinstance(text, str) for text in listed):
            raise UsageError("Candidates must be a list of one or more replies, each a string.")
        parts = []
        with self.without_dropout():
            for start in range(0, len(distinct), batch_size):
                inputs = self.response_inputs(tokenizer, distinct[start : start + batch_size])
                outputs = self(**self.placed(inputs), return_dict=True)
                parts.append(outputs.response_vectors.float().cpu())
        return ResponseIndex(distinct, torch.cat(parts))

    def check_index(self, tokenizer: TodBertTokenizer, index: ResponseIndex) -> None:
        """Raise a ValueError if other weights than these built the index."""
        (saved,), (now,) = index.vectors[:1], self.build_index(tokenizer, index.texts[:1]).vectors
        tolerance = 1e-3 if self.dtype == torch.float32 and self.device.type == "cpu" else 5e-2
        tolerance = 0.5 if hasattr(self.base_model, "is_int8") else tolerance
        if saved.shape != now.shape or (saved - now).norm() > tolerance * now.norm():
            raise UsageError("Another model built this response index. Give the replies as text, to encode them anew.")

    def answered_turns(self, roles: Sequence[str]) -> list[int]:
        return exchange_ends(roles)

    def read(  # type: ignore[override]
        self,
        outputs: TodBertResponseOutput,
        windows: Sequence[Window],
        index: ResponseIndex | None = None,
        top_k: int = 5,
        **_: object,
    ) -> list[Reading]:
        if (index := index or self.index) is None:
            raise UsageError("This model holds no replies to choose from. Give it candidates.")
        return [{"responses": best} for best in index.search(outputs["context_vectors"], top_k)]

    def no_answer(self) -> Answer:
        return {"responses": []}
