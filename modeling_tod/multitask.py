"""One encoder under the heads of several tasks."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, cast

import torch
from torch import Tensor, nn
from transformers.utils import ModelOutput, can_return_tuple

from ..configuration.multitask import TodBertMultiTaskConfig, check_head_names
from ..dialogue import Dialogue, Json
from ..errors import UsageError
from ..tokenization.todbert import TodBertTokenizer
from ..tokenization.windows import Turn, Window
from .acts import TodBertForDialogueActs
from .answers import Answer, Memory, Reading
from .backbones.checkpoints import Options, Settings
from .backbones.turn_cache import TurnCache
from .dst import TodBertForDST
from .entities import TodBertForEntities
from .intent import TodBertForIntentRecognition
from .layout import Layout, plan
from .response import SavesIndex, TodBertForResponseSelection
from .response_index import ResponseIndex
from .shared_rows import rows_of, shared_rows
from .task import TodBertTaskModel
from .todbert import Batch, TodBertModel

_MODELS: dict[str, type[TodBertTaskModel]] = {
    "intent": TodBertForIntentRecognition,
    "entities": TodBertForEntities,
    "dst": TodBertForDST,
    "acts": TodBertForDialogueActs,
    "response": TodBertForResponseSelection,
}
_NEEDS = {"oos_threshold": "intent", "details": "dst", "schema": "dst", "index": "response"}  # an option's head


@dataclass
class TodBertMultiTaskOutput(ModelOutput):
    """Under each job's name, what a model for that job alone gives. `loss` is the weighted sum of their losses."""

    loss: Tensor | None = None
    intent: ModelOutput | None = None
    entities: ModelOutput | None = None
    dst: ModelOutput | None = None
    acts: ModelOutput | None = None
    response: ModelOutput | None = None
    intent_loss: Tensor | None = None
    entities_loss: Tensor | None = None
    dst_loss: Tensor | None = None
    acts_loss: Tensor | None = None
    response_loss: Tensor | None = None


class TodBertForMultiTask(SavesIndex, TodBertTaskModel):
    """Answers with the keys of every head that it has, from one pass of the encoder.

    Each key holds its head's latest answer. With `every_turn`, a turn has only the keys of the heads that answer it.
    `part(job)` is a whole model for one job, on this model's encoder.
    """

    config_class = TodBertMultiTaskConfig
    auto_classes: ClassVar = {"AutoModel": "TodBertForMultiTask"}
    head: nn.ModuleDict

    def __init__(self, config: TodBertMultiTaskConfig, encoder: TodBertModel | None = None) -> None:
        super().__init__(config, encoder)
        self.head = nn.ModuleDict()
        for job in config.heads or {}:
            self._build_part(job)
        self.post_init()

    def _build_part(self, job: str) -> TodBertTaskModel:
        self.head[job] = part = _MODELS[job](self.config.head_config(job), self.bert)
        self.carries_state |= part.carries_state
        self.splits_words |= part.splits_words
        for each in self.parts.values():  # equal tokens let them share rows
            each.splits_words = self.splits_words
        return part

    def _start_head(self, name: str, settings: Settings, tokenizer: TodBertTokenizer, hub: Options) -> None:
        for job in self.parts:
            self.config.head_config(job)  # they learn whether the backbone can be packed
        super()._start_head(name, settings, tokenizer, hub)
        if "response" in self.head and settings["model_type"] == self.config.model_type:
            self._load_index(name, hub)

    def _start_new_head(self, tokenizer: TodBertTokenizer, settings: Settings) -> None:
        for part in self.parts.values():
            part._start_new_head(tokenizer, {})

    def add_heads(self, tokenizer: TodBertTokenizer, jobs: Iterable[str]) -> None:
        """Give the model an untrained head for each of these jobs that it lacks."""
        check_head_names(jobs := list(jobs), "jobs")
        for job in (job for job in jobs if job not in self.head):
            self._build_part(job).to(self.device, self.dtype).train(self.training)._start_new_head(tokenizer, {})
            self.config.heads = {**(self.config.heads or {}), job: {}}

    @property
    def parts(self) -> dict[str, TodBertTaskModel]:
        return {job: cast(TodBertTaskModel, self.head[job]) for job in _MODELS if job in self.head}

    def part(self, job: str) -> TodBertTaskModel:
        if job not in self.head:
            raise UsageError(f"This model has no {job} head. It has: {', '.join(self.parts) or 'none, until trained'}.")
        return cast(TodBertTaskModel, self.head[job])

    @property
    def loss_weights(self) -> dict[str, float]:  # type: ignore[override]
        return {f"{job}_loss": (self.config.head_weights or {}).get(job, 1.0) for job in _MODELS}

    # One pass

    def joined(self, batches: Mapping[str, Batch]) -> dict[str, Tensor]:
        """The arguments of `forward`, from each head's own batch on the CPU. Text that they share is encoded once."""
        inputs, tokens = shared_rows(self.config, [rows_of(batch) for batch in batches.values()])
        parts = {
            job: {**batch, "layout": {**self.part(job).layout_of(batch), "shared": own}}
            for (job, batch), own in zip(batches.items(), tokens, strict=True)
        }
        return {**inputs, "parts": cast(Tensor, parts)}

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        parts: Mapping[str, Batch] | None = None,
        cache: TurnCache | None = None,
        layout: Layout | None = None,
    ) -> TodBertMultiTaskOutput:
        """Run each head in `parts` on its own arguments. `joined` builds all these."""
        if parts is None:
            raise UsageError("Each head reads more than the text's ids. Call model.answer(tokenizer, dialogues).")
        states, _ = self.token_states(input_ids, layout, cache, attention_mask=attention_mask)
        outputs = {}
        for job, batch in parts.items():
            own = cast(Layout, batch["layout"])
            own = {**own, "states": states.index_select(0, own["shared"])}
            outputs[job] = self.part(job)(**{**batch, "layout": own}, return_dict=True)
        losses = {f"{job}_loss": each["loss"] for job, each in outputs.items() if "loss" in each}
        terms = [self.loss_weights[name] * value for name, value in losses.items()]
        return TodBertMultiTaskOutput(torch.stack(terms).sum() if terms else None, **outputs, **losses)

    def layout_of(self, batch: Batch, as_padded: bool = False) -> Layout:
        return plan(self.config, batch["input_ids"], batch.get("attention_mask"))

    # From text to answers

    def annotated(self, tokenizer: TodBertTokenizer, turns: list[Turn], dialogue: Dialogue) -> list[Turn]:
        for part in self.parts.values():
            turns = part.annotated(tokenizer, turns, dialogue)
        return turns

    def answered_turns(self, roles: Sequence[str]) -> list[int]:
        return sorted({turn for part in self.parts.values() for turn in part.answered_turns(roles)})

    def reads_every_turn(self, **options: object) -> bool:
        return True  # the heads' last answers are for different turns

    def prepared(self, tokenizer: TodBertTokenizer, options: Options) -> Options:
        if not self.parts:
            raise UsageError("The model has no heads. Train it, or call model.add_heads(tokenizer, jobs).")
        for option, job in _NEEDS.items():
            if options.get(option) is not None and options[option] is not False:
                self.part(job)
        if options.get("top_k") is not None and "response" not in self.head:
            self.part("intent")
        for part in self.parts.values():
            options = part.prepared(tokenizer, options)
        return options

    def for_every_turn(self, options: Options) -> Options:
        return {**options, "every_turn": True}

    def _asked(self, windows: Sequence[Window], options: Options) -> dict[str, dict[int, Window]]:
        """For each head, and by their places, the windows in which it answers, with only those turns."""
        asked: dict[str, dict[int, Window]] = {}
        for job, part in self.parts.items():
            if job == "response" and not (options.get("index") or part.index):
                continue
            for number, window in enumerate(windows):
                said = [turn for turn in window.turns if turn.index >= 0]
                own = [said[place].index for place in part.answered_turns([turn.role for turn in said])]
                own = [turn for turn in own if turn in window.answered]
                if own := own if options.get("every_turn") or part.reads_every_turn(**options) else own[-1:]:
                    asked.setdefault(job, {})[number] = Window(window.cls_token_id, window.turns, own)
        return asked

    def arguments(self, windows: Sequence[Window], **options: object) -> Batch:
        asked = self._asked(windows, options)
        return self.joined({job: self.part(job).arguments([*asked[job].values()], **options) for job in asked})

    def run(self, windows: Sequence[Window], cache: TurnCache | None = None, **options: object) -> ModelOutput:
        return super().run(windows, cache, **options) if self._asked(windows, options) else TodBertMultiTaskOutput()

    def read(self, outputs: ModelOutput, windows: Sequence[Window], **options: object) -> list[Reading]:
        start = {} if options.get("every_turn") else self.first_answer(**options)
        turns = ((number, turn) for number, window in enumerate(windows) for turn in window.answered)
        readings = {place: Reading(parts={}, start=start) for place in turns}
        for job, own in self._asked(windows, options).items():
            places = ((number, turn) for number, window in own.items() for turn in window.answered)
            read = self.part(job).read(outputs[job], [*own.values()], **options)
            for place, reading in zip(places, read, strict=True):
                readings[place]["parts"][job] = reading
        return list(readings.values())

    def conclude(self, reading: Reading, memory: Memory) -> Answer:
        """A head that does not answer this turn keeps its last answer, except where every turn is listed."""
        held = cast(dict[str, Memory | Answer], memory)
        held["beliefs"] = beliefs = cast(Memory, held.get("beliefs", {})).copy()
        answer = reading["start"] | cast(Answer, held.get("answer", {})) if reading["start"] else Answer()
        for job, own in reading["parts"].items():
            answer |= self.part(job).conclude(own, beliefs)
        held["answer"] = answer
        return answer

    def no_answer(self) -> Answer:
        return self.first_answer()

    def first_answer(self, **options: object) -> Answer:
        answer = Answer()
        for part in self.parts.values():
            answer |= part.first_answer(**options)
        return answer

    # What the heads offer besides

    def add_intents(self, tokenizer: TodBertTokenizer, examples: Mapping[str, Sequence[str]]) -> None:
        self.part("intent").add_intents(tokenizer, examples)

    def add_synonyms(self, synonyms: Mapping[str, Mapping[str, str]]) -> None:
        self.part("entities").add_synonyms(synonyms)

    def add_values(self, tokenizer: TodBertTokenizer, values: Mapping[str, Json], new_slots: bool = False) -> None:
        self.part("dst").add_values(tokenizer, values, new_slots)

    def set_schema(self, schema: object) -> None:
        self.part("dst").set_schema(schema)

    def build_index(self, tokenizer: TodBertTokenizer, texts: Iterable[str], batch_size: int = 64) -> ResponseIndex:
        return self.part("response").build_index(tokenizer, texts, batch_size)

    def check_index(self, tokenizer: TodBertTokenizer, index: ResponseIndex) -> None:
        self.part("response").check_index(tokenizer, index)

    @property
    def index(self) -> ResponseIndex | None:
        return self.part("response").index if "response" in self.head else None

    @index.setter
    def index(self, index: ResponseIndex | None) -> None:
        self.part("response").index = index
