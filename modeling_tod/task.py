"""What the models of TOD-BERT's tasks share: the way from turns of text to answers in text."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers.utils import ModelOutput

from ..errors import UsageError
from .backbones.checkpoints import read_weights
from .backbones.turn_cache import TurnCache
from .kernels.packing import Packing
from .todbert import TodBertModel, TodBertPreTrainedModel
from .turn_layout import TurnLayout

logger = logging.getLogger(__name__)

Answer = dict[str, Any]


@dataclass
class TodBertTaskOutput(ModelOutput):
    """`logits` has a row for each answered turn: by default the last turn of each dialogue. `loss` is their mean."""

    loss: Tensor | None = None
    logits: Tensor | None = None


def exchange_ends(roles: Sequence[str]) -> list[int]:
    """The turns after which nothing more belongs to their exchange."""
    return [index for index, role in enumerate(roles) if role == "user" or "user" not in roles[index + 1 : index + 2]]


class TodBertTaskModel(TodBertPreTrainedModel):
    """The encoder, `bert`, under a `head`.

    A task supplies `forward`, `answered_turns`, `read` and `no_answer`. Its `forward` takes `turn_mask` and `cache` as
    `TodBertModel` does.
    """

    loss_weights: ClassVar = {"loss": 1.0}
    # Config fields that give the head's weights their meaning. `from_backbone` keeps a head while they stay the same.
    head_fields: ClassVar[tuple[str, ...]] = ()
    # Whether an answer builds on those of the turns before it.
    carries_state = False
    head: Any

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self.bert = TodBertModel(config)

    def _start_head(self, name: str, settings: dict[str, Any], tokenizer: Any, hub: dict[str, Any]) -> None:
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

    def _start_new_head(self, tokenizer: Any, settings: dict[str, Any]) -> None:
        """Start an untrained head over a backbone with these settings."""

    def _encode_tokens(
        self, input_ids: Tensor, attention_mask: Tensor | None, turn_mask: Tensor | None, cache: TurnCache | None
    ) -> tuple[Tensor, TurnLayout]:
        """The packed states of all tokens, and their layout."""
        mask = torch.ones_like(input_ids) if attention_mask is None else attention_mask
        encoded = self.bert(input_ids, mask, read_mask=mask, turn_mask=turn_mask, cache=cache, return_dict=True)
        layout = TurnLayout(self.config, input_ids, Packing(mask), turn_mask)
        return encoded.last_hidden_state, layout

    def _encode(
        self, input_ids: Tensor, attention_mask: Tensor | None, turn_mask: Tensor | None, cache: TurnCache | None
    ) -> Tensor:
        """The answers' vectors."""
        options = {"read_mask": torch.zeros_like(input_ids), "turn_mask": turn_mask, "cache": cache}
        return self.bert(input_ids, attention_mask, **options, return_dict=True).pooler_output

    def answered_turns(self, roles: Sequence[str]) -> list[int]:
        """The messages that this task answers."""
        return [index for index, role in enumerate(roles) if role == "user"]

    def read(self, outputs: Any, windows: Sequence[Any], **options: Any) -> list[Any]:
        """What the outputs say about each answered turn."""
        raise NotImplementedError

    def conclude(self, reading: Any, memory: dict[str, Any]) -> Answer:
        """The answer that a reading gives. A model that carries state updates the dialogue's `memory`."""
        return reading

    def no_answer(self) -> Answer:
        """The answer before the first turn that has one."""
        raise NotImplementedError

    def windows(self, tokenizer: Any, turns: Sequence[Any], answered: Sequence[int]) -> list[Any]:
        return tokenizer.windows(turns, answered, self.config.window, self.config.turn_causal)

    def inputs(self, windows: Sequence[Any]) -> dict[str, Tensor]:
        """The arguments of `forward` for some windows, on the CPU."""
        rows = {
            "input_ids": [torch.tensor(window.ids) for window in windows],
            "turn_mask": [torch.tensor(window.turn_mask) for window in windows],
        }
        rows["attention_mask"] = [torch.ones_like(ids) for ids in rows["input_ids"]]
        return {name: pad_sequence(each, batch_first=True) for name, each in rows.items()}

    @contextmanager
    def without_dropout(self) -> Iterator[None]:
        training = [module for module in self.modules() if module.training] if self.training else []
        for module in training:
            module.training = False
        try:
            yield
        finally:
            for module in training:
                module.training = True

    @torch.no_grad()
    def run(self, windows: Sequence[Any], **arguments: Any) -> Any:
        """The outputs for some windows."""
        inputs = {name: tensor.to(self.device) for name, tensor in self.inputs(windows).items()}
        with self.without_dropout():
            return self(**inputs, **arguments, return_dict=True)

    def as_dialogue(self, dialogue: Any) -> Any:
        """What a caller's input means to this task."""
        return dialogue

    def answer(
        self, tokenizer: Any, dialogues: Sequence[Any], every_turn: bool = False, batch_size: int = 8, **options: Any
    ) -> list[Answer]:
        """The answer for each dialogue's last turn.

        With `every_turn` it is `{"turns": [...]}`: every answer, with its place among the user and assistant
        messages as `"turn"`.
        """
        if isinstance(dialogues, str | dict):
            raise UsageError("answer takes a list of dialogues. Put this one in a list.")
        windows: list[Any] = []
        owners: list[int] = []
        for number, dialogue in enumerate(dialogues):
            turns = tokenizer.encode_turns(self.as_dialogue(dialogue))
            answered = self.answered_turns([turn.role for turn in turns if turn.index >= 0])
            windows += self.windows(tokenizer, turns, answered if every_turn or self.carries_state else answered[-1:])
            owners += [number] * (len(windows) - len(owners))
        answers: list[dict[int, Answer]] = [{} for _ in dialogues]
        memories: list[dict[str, Any]] = [{} for _ in dialogues]
        for start in range(0, len(windows), batch_size):
            batch = windows[start : start + batch_size]
            readings = iter(self.read(self.run(batch), batch, **options))
            for window, owner in zip(batch, owners[start:], strict=False):
                for turn, reading in zip(window.answered, islice(readings, len(window.answered)), strict=True):
                    answers[owner][turn] = self.conclude(reading, memories[owner])
        if every_turn:
            return [{"turns": [{"turn": turn} | answer for turn, answer in each.items()]} for each in answers]
        return [each[max(each)] if each else self.no_answer() for each in answers]
