"""What a user calls: the inputs, options and methods that every pipeline has, on either backend."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from numbers import Integral
from types import MappingProxyType
from typing import TYPE_CHECKING, cast, overload

from ..corpora.candidates import read_candidates
from ..dialogue import Dialogue, is_one_dialogue, messages_of, plain
from ..errors import DataError, UsageError
from .answers import Answer
from .conversation import Conversation
from .entities.rules import EntityRules
from .locks import answering, changing
from .predictor import Model, Predictor
from .processors.base import Options
from .response_index import ResponseIndex
from .schema_files import read_schema

if TYPE_CHECKING:
    from ..tokenization.todbert import TodBertTokenizer
    from .processors.entities import EntitiesProcessor
    from .processors.intent import IntentProcessor
    from .processors.response import ResponseProcessor
    from .processors.state import StateProcessor

_SORTED_BATCHES = 32  # a list is answered this many batches at a time, so that like lengths can share a batch


def check_batch_size(size: object) -> int:
    if not (isinstance(size, Integral) and int(size) > 0):
        raise UsageError(f"batch_size must be a whole number above 0, not {size!r}.")
    return int(size)


def check_cpu(device: object, subject: str) -> None:
    if str(device) not in ("None", "cpu", "-1"):
        raise UsageError(f'{subject} runs on the CPU. On another device, load the checkpoint with dtype="bf16".')


def _check_dialogue(value: object, place: str = "The input") -> Dialogue:
    dialogue = plain(value)
    if isinstance(dialogue, Mapping):
        dialogue = {key: plain(each) for key, each in dialogue.items()}
    try:
        messages_of(dialogue := cast(Dialogue, dialogue))
    except DataError as error:
        raise DataError(f"{place} cannot be answered: {error}") from None
    return dialogue


class BasePipeline:
    """Takes one dialogue (a record, a list of messages or a string), or a list, array, Dataset or iterator of them."""

    model: Model
    tokenizer: "TodBertTokenizer"
    batch_size = 1
    defaults: Options = MappingProxyType({})  # the options of every call

    @overload
    def __call__(self, inputs: Iterator[Dialogue], **options: object) -> Iterator[Answer]: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, inputs: Dialogue, **options: object) -> Answer: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, inputs: Iterable[Dialogue], **options: object) -> list[Answer]: ...
    def __call__(self, inputs: object, **options: object) -> Answer | Iterable[Answer]:
        options.pop("num_workers", None)  # the stock pipelines' option; text is encoded in the calling thread
        size = check_batch_size(self.batch_size if (given := options.pop("batch_size", None)) is None else given)
        inputs, chosen = plain(inputs), self.with_defaults(options)
        if not isinstance(inputs, Iterable) or is_one_dialogue(inputs):
            return self.answer_batch([_check_dialogue(inputs)], chosen, size)[0]
        dialogues = (_check_dialogue(each, f"Input {number}") for number, each in enumerate(inputs, 1))
        is_lazy = isinstance(inputs, Iterator)
        remaining, count = (dialogues, size) if is_lazy else (iter(list(dialogues)), size * _SORTED_BATCHES)
        parts = iter(lambda: list(islice(remaining, count)), [])
        answers = chain.from_iterable(self.answer_batch(part, chosen, size) for part in parts)
        return answers if is_lazy else list(answers)

    def with_defaults(self, options: Options) -> Options:
        return {**self.defaults, **options}

    def set_defaults(self, options: Options) -> None:
        self.defaults = self.with_defaults(options)

    def answer_batch(self, dialogues: Sequence[Dialogue], options: Options, batch_size: int) -> list[Answer]:
        raise NotImplementedError


class TaskPipeline(BasePipeline):
    """Answers for a dialogue's last turn, or with `every_turn=True` for each. Threads may share a pipeline."""

    @property
    def predictor(self) -> Predictor:
        return self.model.predictor(self.tokenizer)

    @property
    def options(self) -> tuple[str, ...]:
        return self.predictor.options

    def with_defaults(self, options: Options) -> Options:
        """Also read the files that the options name."""
        given = {name: value for name, value in options.items() if value is not None}
        if isinstance(schema := given.get("schema"), str | os.PathLike):
            given["schema"] = read_schema(schema)
        if "candidates" in given:
            given["candidates"] = self.index(cast(Iterable[str], given["candidates"]))
        return super().with_defaults(given)

    def set_defaults(self, options: Options) -> None:
        super().set_defaults(options)
        self.predictor.check_names(self.defaults)

    def answer_batch(self, dialogues: Sequence[Dialogue], options: Options, batch_size: int) -> list[Answer]:
        predictor = self.predictor
        with answering():
            return predictor.answer(dialogues, predictor.prepare(options), batch_size)

    def conversation(self, **options: object) -> Conversation:
        """Start a `Conversation`, which takes one message at a time. `options` add to the pipeline's own."""
        return Conversation(self.model, self.tokenizer, **self.with_defaults(options))

    def add_intents(self, examples: Mapping[str, Sequence[str]]) -> None:
        """Add intents or examples of known ones, as in `{"lost_key": ["I lost my key"]}`. A save keeps them."""
        with changing():
            cast("IntentProcessor", self.predictor.processor("intent")).add_intents(examples, self.predictor)

    def add_synonyms(self, synonyms: Mapping[str, Mapping[str, str]]) -> None:
        """Give spellings a value, as in `{"city": {"NYC": "New York"}}`. `save_pretrained` keeps them."""
        with changing():
            cast("EntitiesProcessor", self.predictor.processor("entities")).add_synonyms(synonyms)

    def _own_rules(self) -> EntityRules:
        if "embedding" in self.predictor.processors:
            raise UsageError("An encoder alone holds no entities. Train it, or call add_intents first.")
        return self.predictor.rules

    def add_lookups(self, lookups: Mapping[str, Iterable[str]]) -> None:
        """Find a list's entries as entities, as in `{"payee": ["Ada Obi"]}`. `save_pretrained` keeps them."""
        with changing():
            self._own_rules().add_lookups(lookups)

    def add_patterns(self, patterns: Mapping[str, str | Iterable[str]]) -> None:
        r"""Find regular expressions as entities, as in `{"account": r"\d{8}"}`. `save_pretrained` keeps them."""
        with changing():
            self._own_rules().add_patterns(patterns)

    def add_types(self, types: Mapping[str, str]) -> None:
        """Give kinds of entity or slots a type, as in `{"when": "date"}`. `save_pretrained` keeps them."""
        with changing():
            self._own_rules().add_types(types)

    def add_values(self, values: Mapping[str, Sequence[str]]) -> None:
        """Add values to slots, as in `{"hotel-name": ["Rose Inn"]}`. `save_pretrained` keeps them."""
        with changing():
            self.adopt_schema()
            cast("StateProcessor", self.predictor.processor("dst")).add_values(values, self.predictor)

    def adopt_schema(self) -> None:
        """Make the schema that the pipeline was given the model's own."""
        if "schema" in self.defaults:
            cast("StateProcessor", self.predictor.processor("dst")).set_schema(self.defaults["schema"])
            self.defaults = {name: value for name, value in self.defaults.items() if name != "schema"}

    def index(self, candidates: Iterable[str] | os.PathLike[str] | ResponseIndex) -> ResponseIndex:
        """Encode a list or a file of replies once. Save the result, or give it to calls as `candidates`."""
        processor = cast("ResponseProcessor", self.predictor.processor("response"))
        if isinstance(candidates, str | os.PathLike):
            is_index = ResponseIndex.is_in(candidates)
            candidates = ResponseIndex.load(candidates) if is_index else read_candidates(candidates)
        return processor.index_of(candidates, self.predictor)
