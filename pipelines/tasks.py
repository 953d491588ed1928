"""The pipelines of TOD-BERT's tasks."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import ClassVar

from ..corpora.candidates import read_candidates
from ..dialogue import Dialogue, plain
from ..errors import UsageError
from ..jobs import JOBS
from ..modeling_tod.answers import Answer
from ..modeling_tod.response_index import ResponseIndex
from ..modeling_tod.task import TodBertTaskModel
from ..tokenization.todbert import TodBertTokenizer
from .conversation import Conversation
from .dialogue import DialoguePipeline, Options, Stages
from .schemas import read_schema
from .sharing import answering, changing

_SORTED_BATCHES = 32


class TaskPipeline(DialoguePipeline):
    """Answers for a dialogue's last turn, or with `every_turn=True` for each."""

    options: ClassVar[tuple[str, ...]] = ("every_turn",)

    def __init__(self, model: TodBertTaskModel, tokenizer: TodBertTokenizer | None = None, **kwargs: object) -> None:
        served = next(cls for cls in type(self).__mro__ if any(job.pipeline() is cls for job in JOBS.values()))
        jobs = [job for job in JOBS.values() if job.pipeline() is served]
        fits = any(job.config().model_type == model.config.model_type for job in jobs)
        if not fits or not hasattr(tokenizer, "dialogue_ids"):
            raise UsageError(
                f"This pipeline needs a checkpoint that `todkit train {jobs[0].name}` saved, and got one of type "
                f"{model.config.model_type}."
            )
        super().__init__(model, tokenizer, **kwargs)

    def _sanitize_parameters(self, **given: object) -> Stages:
        if hasattr(self, "_forward_params"):  # before that, the stock class passes its own arguments here too
            self.check_options(given)
        return {}, {name: given[name] for name in self.options if given.get(name) is not None}, {}

    def conversation(self, **options: object) -> Conversation:
        """Start a `Conversation`, which takes one message at a time. `options` add to the pipeline's own."""
        chosen = self._forward_params | self._sanitize_parameters(**options)[1]
        chosen.pop("every_turn", None)
        return Conversation(self.model, self.tokenizer, **chosen)

    def preprocess(self, inputs: dict[str, Dialogue]) -> dict[str, Dialogue]:
        return inputs

    def _forward(self, inputs: dict[str, Dialogue], **options: object) -> Answer:
        with answering():
            return self.model.answer(self.tokenizer, [inputs["dialogue"]], **options)[0]

    def postprocess(self, outputs: Answer) -> Answer:
        return outputs

    def get_iterator(
        self, inputs: Iterable[Options], num_workers: int, batch_size: int, _: Options, options: Options, __: Options
    ) -> Iterator[Answer]:
        # A dialogue may take several rows of input, so the model makes the batches. It sorts a list's rows by length.
        remaining, count = iter(inputs), batch_size * (_SORTED_BATCHES if isinstance(inputs, list) else 1)
        while batch := [each["dialogue"] for each in islice(remaining, count)]:
            with answering():
                answers = self.model.answer(self.tokenizer, batch, batch_size=batch_size, **options)
            yield from answers


class DialogueIntentPipeline(TaskPipeline):
    """Answers `{"intent": ..., "score": ...}` for the last user turn. `top_k` adds a `"ranking"` of such pairs."""

    options: ClassVar[tuple[str, ...]] = ("every_turn", "oos_threshold", "top_k")

    def add_intents(self, examples: Mapping[str, Sequence[str]]) -> None:
        """Add intents without training, as in `{"lost_key": ["I lost my key"]}`. `save_pretrained` keeps them."""
        with changing():
            self.model.add_intents(self.tokenizer, examples)


class DialogueEntitiesPipeline(TaskPipeline):
    """Answers `{"entities": [{"entity", "start", "end", "value", "score"}]}` for the last user turn."""

    def add_synonyms(self, synonyms: Mapping[str, Mapping[str, str]]) -> None:
        """Give spellings a value, as in `{"city": {"NYC": "New York"}}`. `save_pretrained` keeps them."""
        with changing():
            self.model.add_synonyms(synonyms)


class DialogueStatePipeline(TaskPipeline):
    """Answers `{"state": {...}}`. `details=True` adds `"slots"`: each one's probability, turn and span.

    A model with the schema head takes a `schema`: its slots, or a file of them.
    """

    options: ClassVar[tuple[str, ...]] = ("every_turn", "details", "schema")

    def _sanitize_parameters(self, **given: object) -> Stages:
        _, options, _ = super()._sanitize_parameters(**given)
        if isinstance(schema := options.get("schema"), str | os.PathLike):
            options["schema"] = read_schema(schema)
        return {}, options, {}

    def add_values(self, values: Mapping[str, Sequence[str]]) -> None:
        """Add values to slots, as in `{"hotel-name": ["Rose Inn"]}`. `save_pretrained` keeps them."""
        with changing():
            has_own = self._adopt_schema()
            self.model.add_values(self.tokenizer, values)
            if has_own:
                self._forward_params["schema"] = self.model.config.schema

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: object) -> None:
        """Save the model and the tokenizer, with the schema that the pipeline was given."""
        with changing():
            self._adopt_schema()
        super().save_pretrained(save_directory, **kwargs)

    def _adopt_schema(self) -> bool:
        if has_own := "schema" in self._forward_params:
            self.model.set_schema(self._forward_params["schema"])
        return has_own


class DialogueActsPipeline(TaskPipeline):
    """Answers `{"acts": [...]}`: what the last assistant turn does, or for a `next_acts` model the one to come."""


class ResponseSelectionPipeline(TaskPipeline):
    """Answers `{"responses": [{"text": ..., "score": ...}]}`, the best `top_k` first.

    `candidates` is a list of replies, a file with one a line, or a `ResponseIndex` or its file. By default the
    model chooses among the replies that were saved with it.
    """

    options: ClassVar[tuple[str, ...]] = ("every_turn", "top_k", "candidates")
    # Any thread may replace these two, so a call reads each only once.
    _encoded: tuple[list[str], ResponseIndex] | None = None  # the last replies that were given as text
    _checked: ResponseIndex | None = None  # the last index that was found to be this model's

    def _sanitize_parameters(self, **given: object) -> Stages:
        _, options, _ = super()._sanitize_parameters(**given)
        if "candidates" in options:
            options["index"] = self.index(options.pop("candidates"))  # type: ignore[arg-type]
        return {}, options, {}

    def index(self, candidates: Iterable[str] | os.PathLike[str] | ResponseIndex) -> ResponseIndex:
        """Encode a list or a file of replies once. Save the result, or give it to calls as `candidates`."""
        if isinstance(candidates, str | os.PathLike):
            is_index = ResponseIndex.is_in(candidates)
            candidates = ResponseIndex.load(candidates) if is_index else read_candidates(candidates)
        if isinstance(candidates, Iterable):
            if isinstance(candidates, Mapping) or not isinstance(listed := plain(candidates), Iterable):
                raise UsageError("Candidates must be a list of replies, and these have keys. Give their texts alone.")
            texts, encoded = list(listed), self._encoded
            if encoded is None or encoded[0] != texts:
                self._encoded = encoded = texts, self.model.build_index(self.tokenizer, texts)
            return encoded[1]
        if not hasattr(candidates, "vectors"):  # an index of remote code has a class of its own
            raise UsageError(f"Candidates must be a list of replies, a file or an index, not {candidates!r}.")
        if candidates is not self._checked:
            self.model.check_index(self.tokenizer, candidates)
            self._checked = candidates
        return candidates


class DialogueUnderstandingPipeline(
    DialogueIntentPipeline, DialogueEntitiesPipeline, DialogueStatePipeline, ResponseSelectionPipeline
):
    """Answers with the keys of every head that the model has, and takes the options and methods of their pipelines.

    `top_k` holds for intents and for replies.
    """

    options = ("every_turn", "oos_threshold", "top_k", "details", "schema", "candidates")
