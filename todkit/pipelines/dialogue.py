"""Our pipelines as stock `transformers` ones, which hold a PyTorch model."""

import os
from pathlib import Path

from transformers import Pipeline, PreTrainedModel, PreTrainedTokenizerBase

from ..configuration.shipping import PushesEndpoint
from ..configuration.staging import staged
from ..dialogue import Dialogue
from ..inference.answers import Answer
from ..inference.locks import answering
from ..inference.pipeline import BasePipeline, check_batch_size, check_cpu
from ..inference.processors.base import Options
from .precision import in_dtype


class DialoguePipeline(PushesEndpoint, BasePipeline, Pipeline):
    """Takes one dialogue (a record, a list of messages or a string), or a list, array, Dataset or iterator of them.

    Threads may share a pipeline. With a `dtype` that is not the model's, it works on a copy of the model.
    """

    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase
    _load_tokenizer = True
    _load_processor = _load_image_processor = _load_feature_extractor = False

    def __init__(
        self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase | None = None, **kwargs: object
    ) -> None:
        self.batch_size = check_batch_size(1 if (given := kwargs.get("batch_size")) is None else given)
        model = in_dtype(model, kwargs.get("dtype"))
        if hasattr(model, "is_int8"):
            check_cpu(kwargs.get("device"), "An int8 model")
            kwargs["device"] = "cpu"
        super().__init__(model, tokenizer, **kwargs)

    def _sanitize_parameters(self, **options: object) -> tuple[Options, Options, Options]:
        """The stock constructor gives this the keywords that it does not know."""
        self.set_defaults(options)
        return {}, {}, {}

    # The stock class needs its three stages. A model makes its own batches, so `__call__` does not go through them.

    def preprocess(self, inputs: Dialogue) -> dict[str, Dialogue]:
        return {"dialogue": inputs}

    def _forward(self, inputs: dict[str, Dialogue]) -> Answer:
        return self(inputs["dialogue"])

    def postprocess(self, outputs: Answer) -> Answer:
        return outputs

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: object, **kwargs: object) -> None:
        """Save the model and the tokenizer. The stock method would also copy this class, which todkit provides."""
        with answering(), staged(Path(save_directory), "config.json", self.model.replaced_files) as folder:
            self.model.save_pretrained(folder, *args, **kwargs)
            self.tokenizer.save_pretrained(folder, **kwargs)
