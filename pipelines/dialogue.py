"""What pipelines over dialogues share."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from numbers import Integral
from pathlib import Path
from typing import ClassVar, cast, overload

from transformers import Pipeline, PreTrainedModel, PreTrainedTokenizerBase

from ..configuration.endpoint import PushesEndpoint
from ..configuration.staging import staged
from ..dialogue import MESSAGES_KEYS, Dialogue, messages_of, plain
from ..errors import DataError, UsageError
from ..modeling_tod.answers import Answer
from .precision import check_cpu, in_dtype
from .sharing import answering

Options = dict[str, object]
Stages = tuple[Options, Options, Options]  # for `preprocess`, `_forward` and `postprocess`


def _check_batch_size(size: object) -> None:
    if size is not None and not (isinstance(size, Integral) and int(size) > 0):
        raise UsageError(f"batch_size must be a whole number above 0, not {size!r}.")


def _is_one_dialogue(inputs: Iterable[object]) -> bool:
    if isinstance(inputs, str | bytes | Mapping):
        return True
    first = inputs[0] if isinstance(inputs, list | tuple) and inputs else None
    return isinstance(first, Mapping) and first.keys().isdisjoint(MESSAGES_KEYS)


def _checked(value: object, place: str = "The input") -> Dialogue:
    dialogue = plain(value)
    if isinstance(dialogue, Mapping):
        dialogue = {key: plain(each) for key, each in dialogue.items()}
    try:
        messages_of(dialogue := cast(Dialogue, dialogue))
    except DataError as error:
        raise DataError(f"{place} cannot be answered: {error}") from None
    return dialogue


class DialoguePipeline(PushesEndpoint, Pipeline):
    """Takes one dialogue (a record, a list of messages or a string), or a list, array, Dataset or iterator of them.

    Threads may share a pipeline. With a `dtype` that is not the model's, it works on a copy of the model.
    """

    _load_tokenizer = True
    _load_processor = _load_image_processor = _load_feature_extractor = False
    options: ClassVar[tuple[str, ...]] = ()

    def __init__(
        self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase | None = None, **kwargs: object
    ) -> None:
        _check_batch_size(kwargs.get("batch_size"))
        model = in_dtype(model, kwargs.get("dtype"))
        if hasattr(model, "is_int8"):
            check_cpu(kwargs.get("device"), "An int8 model")
            kwargs["device"] = "cpu"
        super().__init__(model, tokenizer, **kwargs)

    @classmethod
    def check_options(cls, names: Collection[str]) -> None:
        if unknown := set(names) - set(cls.options):
            raise UsageError(f"This pipeline has no option {min(unknown)!r}. It has: {', '.join(cls.options)}.")

    @overload
    def __call__(self, inputs: Iterator[Dialogue], **kwargs: object) -> Iterator[Answer]: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, inputs: Dialogue, **kwargs: object) -> Answer: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, inputs: Iterable[Dialogue], **kwargs: object) -> list[Answer]: ...
    def __call__(self, inputs: object, **kwargs: object) -> Answer | Iterable[Answer]:
        _check_batch_size(kwargs.get("batch_size"))
        inputs = plain(inputs)
        # Wrapping keeps the stock pipeline from reading lists of messages as its own chats.
        if not isinstance(inputs, Iterable) or _is_one_dialogue(inputs):
            return super().__call__({"dialogue": _checked(inputs)}, **kwargs)
        wrapped = ({"dialogue": _checked(each, f"Input {number}")} for number, each in enumerate(inputs, 1))
        if isinstance(inputs, Iterator):
            return super().__call__(wrapped, **kwargs)
        dialogues = list(wrapped)
        return super().__call__(dialogues, **kwargs) if dialogues else []

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: object) -> None:
        """Save the model and the tokenizer. The stock method would also copy this class, which todkit provides."""
        with answering(), staged(Path(save_directory), "config.json", self.model.replaced_files) as folder:
            self.model.save_pretrained(folder, **kwargs)
            self.tokenizer.save_pretrained(folder, **kwargs)
