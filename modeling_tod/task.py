"""What the models of TOD-BERT's tasks share: the way from turns of text to answers in text."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import ClassVar, Self, cast

import torch
from torch import Tensor, nn
from transformers.utils import ModelOutput

from ..configuration.todbert import TodBertConfig
from ..dialogue import Dialogue, exchanges, messages_of, refuse_table
from ..errors import UsageError
from ..tokenization.todbert import TodBertTokenizer
from ..tokenization.turns import pad_rows
from ..tokenization.windows import Turn, Window, alone
from .answers import Answer, Memory, Reading
from .backbones.checkpoints import Options, Settings, read_weights
from .backbones.encoder import Inputs
from .backbones.turn_cache import TurnCache
from .layout import Layout, plan
from .todbert import Batch, TodBertModel, TodBertPreTrainedModel, given

logger = logging.getLogger(__name__)


@dataclass
class TodBertTaskOutput(ModelOutput):
    """`logits` has a row for each answered turn: by default the last turn of each dialogue. `loss` is their mean."""

    loss: Tensor | None = None
    logits: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    attentions: tuple[Tensor, ...] | None = None


def exchange_ends(roles: Sequence[str]) -> list[int]:
    """The turns after which nothing more belongs to their exchange."""
    return [exchange[-1] for exchange in exchanges(roles)]


def _moved(batch: Batch, device: torch.device) -> Batch:
    """A batch may hold others, and switches."""
    tensors = {name: each.to(device) for name, each in batch.items() if isinstance(each, Tensor)}
    batches = {
        name: cast(Tensor, _moved(cast(Batch, each), device))
        for name, each in batch.items()
        if isinstance(each, Mapping)
    }
    return {**batch, **tensors, **batches}


class TodBertTaskModel(TodBertPreTrainedModel):
    """The encoder, `bert`, under a `head`.

    A task supplies `forward`, `answered_turns`, `read` and `no_answer`. Its `forward` takes `turn_mask`, `cache` and
    `layout` as `TodBertModel` does, and hands what `token_states` gives to the head.
    """

    loss_weights: ClassVar = {"loss": 1.0}
    # Config fields that give the head's weights their meaning. `from_backbone` keeps a head while they stay the same.
    head_fields: tuple[str, ...] = ()
    # Whether an answer builds on those of the turns before it.
    carries_state = False
    # Whether a word keeps its own tokens beside an emoji, as a head that gives spans needs.
    splits_words = False
    bert: TodBertModel
    head: nn.Module

    def __init__(self, config: TodBertConfig, encoder: TodBertModel | None = None) -> None:
        """An `encoder` is borrowed: its weights are not among this model's."""
        super().__init__(config)
        if encoder is None:
            self.bert = TodBertModel(config)
        else:
            object.__setattr__(self, "bert", encoder)

    @property
    def device(self) -> torch.device:
        return self.bert.device

    @property
    def dtype(self) -> torch.dtype:
        return self.bert.dtype

    @property
    def supports_gradient_checkpointing(self) -> bool:
        return self.bert.supports_gradient_checkpointing

    def train(self, mode: bool = True) -> Self:
        if "bert" in vars(self):
            self.bert.train(mode)
        return super().train(mode)

    def _start_head(self, name: str, settings: Settings, tokenizer: TodBertTokenizer, hub: Options) -> None:
        config = self.config
        changed = [
            each for each in self.head_fields if settings.get(each, getattr(config, each)) != getattr(config, each)
        ]
        if settings["model_type"] == config.model_type:
            if not changed:
                weights = read_weights(type(self), name, (), **hub)
                self.head.load_state_dict({key[5:]: each for key, each in weights.items() if key.startswith("head.")})
                return
            logger.warning(
                "%s was trained with another value of %s, so only its encoder is kept. To keep its head too, use its "
                "recipe, and add labels through the data or `add_values`.",
                name,
                " and ".join(changed),
            )
        self._start_new_head(tokenizer, settings)

    def _start_new_head(self, tokenizer: TodBertTokenizer, settings: Settings) -> None:
        """Start an untrained head over a backbone with these settings."""

    def layout_of(self, batch: Batch, as_padded: bool = False) -> Layout:
        """This suits a head that reads only the answers' vectors."""
        ids = batch["input_ids"]
        return plan(self.config, ids, batch.get("attention_mask"), batch.get("turn_mask"), 0 * ids, as_padded)

    def token_states(
        self, input_ids: Tensor, layout: Layout | None, cache: TurnCache | None, **batch: Tensor | None
    ) -> tuple[Tensor, Layout]:
        """What a head reads. Without a `layout`, it is planned from the ids and the rest of the `batch`."""
        layout = self.layout_of(given(input_ids=input_ids, **batch)) if layout is None else layout
        return self.bert.encode(Inputs(input_ids), layout, cache)[0], layout

    def answered_turns(self, roles: Sequence[str]) -> list[int]:
        """The messages that this task answers."""
        return [index for index, role in enumerate(roles) if role == "user"]

    def read(self, outputs: ModelOutput, windows: Sequence[Window], **options: object) -> list[Reading]:
        """What the outputs say about each answered turn."""
        raise NotImplementedError

    def conclude(self, reading: Reading, memory: Memory) -> Answer:
        """The answer that a reading gives. A model that carries state updates the dialogue's `memory`."""
        return reading

    def no_answer(self) -> Answer:
        """The answer before the first turn that has one."""
        raise NotImplementedError

    def first_answer(self, **options: object) -> Answer:
        """`no_answer`, with the keys that these options add."""
        return self.no_answer()

    def encode_turns(self, tokenizer: TodBertTokenizer, dialogue: Dialogue, first_index: int = 0) -> list[Turn]:
        """The turns as this task reads them."""
        turns = tokenizer.turn_encoder.encode_turns(messages_of(dialogue), first_index, self.splits_words)
        return self.annotated(tokenizer, turns, dialogue)

    def annotated(self, tokenizer: TodBertTokenizer, turns: list[Turn], dialogue: Dialogue) -> list[Turn]:
        """The turns with what else this task reads from their messages."""
        return turns

    def windows(self, tokenizer: TodBertTokenizer, turns: Sequence[Turn], answered: Sequence[int]) -> list[Window]:
        return tokenizer.windows(turns, answered, self.config.window, self.config.turn_causal)

    def reads_every_turn(self, **options: object) -> bool:
        """Whether the last answer needs those before it."""
        return self.carries_state

    def prepared(self, tokenizer: TodBertTokenizer, options: Options) -> Options:
        """A caller's options, checked and in the form that `run` and `read` take."""
        return options

    def for_every_turn(self, options: Options) -> Options:
        """A caller's options, where each turn's answer is to be listed."""
        return options

    def rows(self, windows: Sequence[Window]) -> Sequence[Window]:
        """What the encoder reads: the windows, or for a model that learnt from single texts, each answered turn."""
        if getattr(self.config, "reads_history", None) is False:
            return [row for window in windows for row in alone(window, self.config.sys_token_id)]
        return windows

    def inputs(self, windows: Sequence[Window]) -> dict[str, Tensor]:
        """The arguments of `forward` for some windows, on the CPU."""
        windows = self.rows(windows)
        ids, mask = pad_rows([window.ids for window in windows])
        rows = {
            "input_ids": ids,
            "turn_mask": pad_rows([each.turn_mask for each in windows])[0],
            "attention_mask": mask,
        }
        return {name: torch.from_numpy(each) for name, each in rows.items()}

    def arguments(self, windows: Sequence[Window], **options: object) -> Batch:
        """The `inputs` that answer with these `prepared` options."""
        return self.inputs(windows)

    @contextmanager
    def without_dropout(self) -> Iterator[None]:
        modules = chain(self.modules(), self.base_model.modules()) if self.training else ()
        training = [module for module in modules if module.training]
        for module in training:
            module.training = False
        try:
            yield
        finally:
            for module in training:
                module.training = True

    @torch.no_grad()
    def run(self, windows: Sequence[Window], cache: TurnCache | None = None, **options: object) -> ModelOutput:
        """The outputs for some windows."""
        with self.without_dropout():
            return self(**self.placed(self.arguments(windows, **options)), cache=cache, return_dict=True)

    def placed(self, batch: Batch) -> Batch:
        """The batch on the model's device. Weights that are offloaded have none, and fetch their inputs themselves."""
        device = self.device
        return batch if device.type in ("meta", "cpu") else _moved(batch, device)

    @torch.no_grad()
    def embed_texts(self, tokenizer: TodBertTokenizer, texts: Sequence[str], batch_size: int = 64) -> list[Tensor]:
        """[texts, hidden] for each batch: the encoder's vector of each text, read as a user's turn."""
        batches = (texts[start : start + batch_size] for start in range(0, len(texts), batch_size))
        encoded = (self.placed(tokenizer.encode_dialogues(batch, self.config.window, "pt")) for batch in batches)
        with self.without_dropout():
            return [self.bert.embed(batch["input_ids"], batch["attention_mask"]) for batch in encoded]

    def as_dialogue(self, dialogue: Dialogue) -> Dialogue:
        """What a caller's input means to this task."""
        return dialogue

    def answer(
        self,
        tokenizer: TodBertTokenizer,
        dialogues: Sequence[Dialogue],
        every_turn: bool = False,
        batch_size: int = 8,
        **options: object,
    ) -> list[Answer]:
        """The answer for each dialogue's last turn.

        With `every_turn` it is `{"turns": [...]}`: every answer, with its place among the user and assistant
        messages as `"turn"`.
        """
        refuse_table(dialogues)
        if isinstance(dialogues, str | Mapping):
            raise UsageError("answer takes a list of dialogues. Put this one in a list.")
        if batch_size < 1:
            raise UsageError(f"batch_size must be at least 1, not {batch_size}.")
        options = dict(self.prepared(tokenizer, self.for_every_turn(options) if every_turn else options))
        reads_all = every_turn or self.reads_every_turn(**options)
        windows: list[Window] = []
        owners: list[int] = []
        for number, dialogue in enumerate(dialogues):
            turns = self.encode_turns(tokenizer, self.as_dialogue(dialogue))
            answered = self.answered_turns([turn.role for turn in turns if turn.index >= 0])
            windows += self.windows(tokenizer, turns, answered if reads_all else answered[-1:])
            owners += [number] * (len(windows) - len(owners))
        answers: list[dict[int, Answer]] = [{} for _ in dialogues]
        memories: list[Memory] = [{} for _ in dialogues]
        readings: dict[int, list[Reading]] = {}
        # Like lengths share calls. The longest go first, as ever larger batches could not reuse freed memory.
        order = sorted(range(len(windows)), key=lambda number: -len(windows[number].ids))
        for start in range(0, len(windows), batch_size):
            batch = [windows[number] for number in order[start : start + batch_size]]
            read = iter(self.read(self.run(batch, None, **options), batch, **options))
            for number in order[start : start + batch_size]:
                readings[number] = list(islice(read, len(windows[number].answered)))
        for number, owner in enumerate(owners):
            for turn, reading in zip(windows[number].answered, readings[number], strict=True):
                answers[owner][turn] = self.conclude(reading, memories[owner])
        if every_turn:
            return [{"turns": [Answer(turn=turn) | answer for turn, answer in each.items()]} for each in answers]
        return [each[max(each)] if each else self.first_answer(**options) for each in answers]
