"""The `dialogue-embedding` pipeline."""

from typing import Any

from torch import Tensor
from torch.nn.functional import normalize

from ..errors import UsageError
from .dialogue import DialoguePipeline


class DialogueEmbeddingPipeline(DialoguePipeline):
    """Answers `{"embedding": [...]}`. Dot products of embeddings rank responses as the model was trained to.

    Vectors of a cosine model have unit length. To embed a response, give it as one `assistant` message.
    """

    def __init__(self, model: Any, tokenizer: Any = None, **kwargs: Any) -> None:
        if not hasattr(model.base_model, "embed") or not hasattr(tokenizer, "encode_dialogue"):
            raise UsageError(
                "dialogue-embedding needs a TOD-BERT checkpoint, such as one that `todkit pretrain` saved."
            )
        super().__init__(model, tokenizer, **kwargs)

    def _sanitize_parameters(self, max_length: int | None = None, **_: Any) -> tuple[dict, dict, dict]:
        return {} if max_length is None else {"max_length": max_length}, {}, {}

    def preprocess(self, inputs: dict[str, Any], max_length: int | None = None) -> Any:
        max_length = self.model.config.window if max_length is None else max_length
        return self.tokenizer.encode_dialogue(inputs["dialogue"], max_length, return_tensors="pt")

    def _forward(self, inputs: Any) -> dict[str, Tensor]:
        return {"vectors": self.model.base_model.embed(inputs["input_ids"], inputs["attention_mask"])}

    def postprocess(self, outputs: dict[str, Tensor]) -> dict[str, list[float]]:
        vectors = outputs["vectors"].float()
        return {"embedding": (normalize(vectors) if self.model.config.similarity == "cosine" else vectors)[0].tolist()}
