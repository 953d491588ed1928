"""The `dialogue-embedding` pipeline."""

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
        return self.tokenizer.encode_dialogue(inputs["dialogue"], max_length, return_tensors="pt")

    def _forward(self, inputs: BatchEncoding) -> dict[str, Tensor]:
        return {"vectors": self.model.base_model.embed(inputs["input_ids"], inputs["attention_mask"])}

    def postprocess(self, outputs: dict[str, Tensor]) -> dict[str, list[float]]:
        vectors = outputs["vectors"].float()
        return {"embedding": (normalize(vectors) if self.model.config.similarity == "cosine" else vectors)[0].tolist()}
