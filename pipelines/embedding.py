"""The `dialogue-embedding` pipeline."""

import torch
from torch import Tensor
from torch.nn.functional import normalize
from transformers import BatchEncoding, PreTrainedModel

from ..dialogue import Dialogue
from ..errors import UsageError
from ..tokenization.todbert import TodBertTokenizer
from .dialogue import DialoguePipeline, Stages


class DialogueEmbeddingPipeline(DialoguePipeline):
    """Answers `{"embedding": [...]}`. Dot products of embeddings rank responses as the model was trained to.

    Vectors of a cosine model have unit length. To embed a response, give it as one `assistant` message.
    Where the last turn does not fit whole, the answer also has `"truncated": True`.
    """

    options = ("max_length",)

    def __init__(self, model: PreTrainedModel, tokenizer: TodBertTokenizer | None = None, **kwargs: object) -> None:
        if not hasattr(model.base_model, "embed") or not hasattr(tokenizer, "encode_dialogue"):
            raise UsageError("dialogue-embedding needs a TOD-BERT checkpoint. For any other encoder, call todkit.load.")
        super().__init__(model, tokenizer, **kwargs)

    def _sanitize_parameters(self, max_length: int | None = None, **_: object) -> Stages:
        return {} if max_length is None else {"max_length": max_length}, {}, {}

    def preprocess(self, inputs: dict[str, Dialogue], max_length: int | None = None) -> BatchEncoding:
        max_length = self.model.config.window if max_length is None else max_length
        encoded = self.tokenizer.encode_dialogue(inputs["dialogue"], max_length, return_tensors="pt")
        is_full = encoded["input_ids"].shape[1] == max_length
        is_cut = is_full and len(self.tokenizer.encode_turns(inputs["dialogue"])[-1].ids) >= max_length
        encoded["truncated"] = torch.tensor([is_cut])
        return encoded

    def _forward(self, inputs: BatchEncoding) -> dict[str, Tensor]:
        vectors = self.model.base_model.embed(inputs["input_ids"], inputs["attention_mask"])
        return {"vectors": vectors, "truncated": inputs["truncated"]}

    def postprocess(self, outputs: dict[str, Tensor]) -> dict[str, list[float] | bool]:
        vectors = outputs["vectors"][:, : self.model.config.vector_size].float()
        embedding = (normalize(vectors) if self.model.config.similarity == "cosine" else vectors)[0].tolist()
        return {"embedding": embedding, "truncated": True} if outputs["truncated"] else {"embedding": embedding}
