"""What pipelines over dialogues share."""

from collections.abc import Iterator, Mapping
from typing import Any

from transformers import Pipeline


def _is_one_dialogue(inputs: Any) -> bool:
    if isinstance(inputs, str | Mapping):
        return True
    first = inputs[0] if isinstance(inputs, list | tuple) and inputs else None
    return isinstance(first, Mapping) and "messages" not in first


class DialoguePipeline(Pipeline):
    """Takes one dialogue (a record, a list of messages or a string), or a list, Dataset or iterator of them."""

    _load_tokenizer = True
    _load_processor = _load_image_processor = _load_feature_extractor = False

    def __call__(self, inputs: Any, **kwargs: Any) -> Any:
        # Wrapping keeps the stock pipeline from reading lists of messages as its own chats.
        if _is_one_dialogue(inputs):
            return super().__call__({"dialogue": inputs}, **kwargs)
        wrapped = ({"dialogue": dialogue} for dialogue in inputs)
        if isinstance(inputs, Iterator):
            return super().__call__(wrapped, **kwargs)
        dialogues = list(wrapped)
        return super().__call__(dialogues, **kwargs) if dialogues else []

    def save_pretrained(self, save_directory: Any, **kwargs: Any) -> None:
        """Save the model and the tokenizer. The stock method would also copy this class, which todkit provides."""
        self.model.save_pretrained(save_directory, **kwargs)
        self.tokenizer.save_pretrained(save_directory, **kwargs)
