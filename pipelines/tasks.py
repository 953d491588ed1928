"""The pipelines of TOD-BERT's four tasks."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, ClassVar

from ..corpora.candidates import read_candidates
from ..errors import UsageError
from ..modeling_tod.response_index import ResponseIndex
from ..modeling_tod.task import Answer
from .conversation import Conversation
from .dialogue import DialoguePipeline


class TaskPipeline(DialoguePipeline):
    """Answers for a dialogue's last turn, or with `every_turn=True` for each."""

    model_type: ClassVar[str]
    job: ClassVar[str]
    options: ClassVar[tuple[str, ...]] = ("every_turn",)

    def __init__(self, model: Any, tokenizer: Any = None, **kwargs: Any) -> None:
        if model.config.model_type != self.model_type or not hasattr(tokenizer, "dialogue_ids"):
            raise UsageError(
                f"This pipeline needs a checkpoint that `todkit train {self.job}` saved, and got one of type "
                f"{model.config.model_type}."
            )
        self.model, self.tokenizer = model, tokenizer  # `_sanitize_parameters` may need them
        super().__init__(model, tokenizer, **kwargs)

    def _sanitize_parameters(self, **given: Any) -> tuple[dict, dict, dict]:
        # While the pipeline is built, the stock class passes its own arguments here too.
        if hasattr(self, "_forward_params") and (unknown := given.keys() - set(self.options)):
            raise UsageError(f"This pipeline has no option {min(unknown)!r}.")
        return {}, {name: given[name] for name in self.options if given.get(name) is not None}, {}

    def conversation(self, **options: Any) -> Conversation:
        """A new live conversation, with this pipeline's options and these."""
        chosen = self._forward_params | self._sanitize_parameters(**options)[1]
        chosen.pop("every_turn", None)
        return Conversation(self.model, self.tokenizer, **chosen)

    def preprocess(self, inputs: dict[str, Any]) -> dict[str, Any]:
        return inputs

    def _forward(self, inputs: dict[str, Any], **options: Any) -> Answer:
        return self.model.answer(self.tokenizer, [inputs["dialogue"]], **options)[0]

    def postprocess(self, outputs: Answer) -> Answer:
        return outputs

    def get_iterator(
        self, inputs: Iterable[Any], num_workers: int, batch_size: int, _: Any, options: dict[str, Any], __: Any
    ) -> Iterator[Answer]:
        # A dialogue may take several rows of input, so the model makes the batches.
        remaining = iter(inputs)
        while batch := [each["dialogue"] for each in islice(remaining, batch_size)]:
            yield from self.model.answer(self.tokenizer, batch, batch_size=batch_size, **options)


class DialogueIntentPipeline(TaskPipeline):
    """Answers `{"intent": ..., "score": ...}` for the last user turn."""

    model_type, job = "todbert_intent", "intent"
    options = ("every_turn", "oos_threshold")


class DialogueStatePipeline(TaskPipeline):
    """Answers `{"state": {...}}`."""

    model_type, job = "todbert_dst", "dst"

    def add_values(self, values: Mapping[str, Any]) -> None:
        """Add values to slots, as in `{"hotel-name": ["Rose Inn"]}`. `save_pretrained` keeps them."""
        self.model.add_values(self.tokenizer, values)


class DialogueActsPipeline(TaskPipeline):
    """Answers `{"acts": [...]}`."""

    model_type, job = "todbert_acts", "acts"


class ResponseSelectionPipeline(TaskPipeline):
    """Answers `{"responses": [{"text": ..., "score": ...}]}`, the best `top_k` first.

    `candidates` is a list of replies, a file with one a line, or a `ResponseIndex` or its file. By default the
    checkpoint's own serve.
    """

    model_type, job = "todbert_response", "response"
    options = ("every_turn", "top_k", "index")
    _encoded: tuple[list[str], ResponseIndex] | None = None  # the last replies that were given as text
    _checked: ResponseIndex | None = None  # the last index that was found to be this model's

    def _sanitize_parameters(self, candidates: Any = None, **given: Any) -> tuple[dict, dict, dict]:
        return super()._sanitize_parameters(**given, index=None if candidates is None else self.index(candidates))

    def index(self, candidates: Any) -> ResponseIndex:
        """The candidates as an index, which can be saved."""
        if isinstance(candidates, str | os.PathLike):
            candidates = (
                ResponseIndex.load(candidates) if ResponseIndex.is_in(candidates) else read_candidates(candidates)
            )
        if hasattr(candidates, "vectors"):
            if candidates is not self._checked:
                self.model.check_index(self.tokenizer, candidates)
            self._checked = candidates
            return candidates
        texts = list(candidates)
        if self._encoded is None or self._encoded[0] != texts:
            self._encoded = texts, self.model.build_index(self.tokenizer, texts)
        return self._encoded[1]
