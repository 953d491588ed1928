"""The tokenizer of PersonaSparse."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar, NamedTuple, Self, TypedDict

import numpy as np
from jinja2 import TemplateError
from tokenizers import Tokenizer, decoders, models
from torch import Tensor
from transformers import AutoTokenizer, BatchEncoding, TokenizersBackend
from transformers.models.auto.tokenization_auto import get_tokenizer_config

from ..configuration.persona import PersonaSparseConfig
from ..configuration.shipping import ShipsCode
from ..dialogue import Dialogue, Message, is_learnt, messages_of
from ..errors import UsageError
from .personas import FACTS, Persona, as_persona, next_responder, persona_lines, persona_of
from .turns import EncodesText, pad_rows

logger = logging.getLogger(__name__)

SEPARATOR = "_SPE"
SYSTEM_PROMPT = "You are chatting with a friend. Answer briefly."
_INTRODUCTION = "You are a person, chatting with a friend. These facts are about you:"
_LOST = "{} lacks tokenizer.json or tokenizer_config.json. Copy both from where the model was saved."
_MARKER = re.compile(r"<\S+>")
_SCRIPTS_WITHOUT_SPACES = "\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"  # scripts that are written without spaces
_SPACE_IN_UNSPACED_TEXT = re.compile(f"(?<=[{_SCRIPTS_WITHOUT_SPACES}]) | (?=[{_SCRIPTS_WITHOUT_SPACES}])")


class TurnFormat(TypedDict):
    """The ids that a chat template puts between turns. With them, users' text never goes through the template."""

    start: list[int]  # before a first turn, which is the user's
    user: list[int]  # from the end of a reply to the user's text. Its first token ends a reply.
    assistant: list[int]  # from the end of the user's text to a reply. Its last token starts the decoder.
    system: list[int]  # before an instruction, which is how the persona is given


def _template_ids(tokenizer: TokenizersBackend, roles: list[str], system_prompt: str | None) -> list[list[int]]:
    messages = [{"role": "system", "content": system_prompt}] * (system_prompt is not None)
    messages += [{"role": role, "content": f"TURN{number}TEXT"} for number, role in enumerate(roles)]
    parts = re.split(r"TURN\dTEXT", tokenizer.apply_chat_template(messages, tokenize=False))
    return [tokenizer.encode(part, add_special_tokens=False) for part in parts]


def read_turn_format(tokenizer: TokenizersBackend, system_prompt: str | None) -> TurnFormat | None:
    """Read a chat template's turn format. Return None without a template, or if ordinary words mark its turns."""
    if not tokenizer.chat_template:
        return None
    try:
        system = _template_ids(tokenizer, ["system", "user"], None)[0]
    except TemplateError:  # a model without that role is given the persona by the user
        system, system_prompt = _template_ids(tokenizer, ["user"], None)[0], None
    start, assistant, user, *_ = _template_ids(tokenizer, ["user", "assistant", "user"], system_prompt)
    ends_on_marker = bool(user) and not tokenizer.decode(user[:1], skip_special_tokens=True)
    if not (ends_on_marker and assistant) or tokenizer.decode(assistant[-1:], skip_special_tokens=True).strip():
        logger.warning("%s's chat template is not used, as it does not mark turns by tokens.", tokenizer.name_or_path)
        return None
    return {"start": start, "user": user, "assistant": assistant, "system": system}


def window_starts(lengths: Sequence[int], window: int) -> list[int]:
    """Return, for each turn, the first turn of the context that ends with it.

    A context that outgrows the window drops old turns until it fills at most half. The start so stays put for many
    turns, which share one encoder pass, and it depends on earlier turns only, so training and generation agree.
    """
    starts, start, total = [], 0, 0
    for index, length in enumerate(lengths):
        total += length
        if total > window:
            while total > window // 2 and start < index:
                total -= lengths[start]
                start += 1
        starts.append(start)
    return starts


class PersonaTurn(NamedTuple):
    ids: list[int]  # what opens the turn, then the text
    attributes: dict[int, float]  # the speaker's attribute ids, each with its weight in the sum
    role: str | None = None
    is_learnt: bool = True  # False keeps its tokens out of L_LM


class PersonaSparseTokenizer(ShipsCode, EncodesText, TokenizersBackend):
    """Any tokenizer, with a way to mark turns, and with attribute vocabularies.

    A chat model's tokenizer keeps its own turn format. Any other gets the separator `_SPE`, which opens every turn and
    ends a reply.

    Args:
        attribute_values: The known `[key, value]` pairs. The id of a pair is its place in the list, counted from 1.
        windows: The model's length limits, which `from_backbone` and the trainer copy here from its config.
        turn_format: The ids that a chat template puts between turns. `from_pretrained` finds them.
    """

    auto_classes: ClassVar = {"AutoTokenizer": "PersonaSparseTokenizer"}
    model_input_names: ClassVar = ["input_ids", "attention_mask"]

    def __init__(
        self,
        attribute_values: Iterable[Sequence[str]] = (),
        windows: dict[str, int] | None = None,
        turn_format: TurnFormat | None = None,
        **kwargs: object,
    ) -> None:
        self.attribute_values = [list(pair) for pair in attribute_values]
        self._attribute_ids = {(key, value): number for number, (key, value) in enumerate(self.attribute_values, 1)}
        self.windows = windows or PersonaSparseConfig().windows
        self.turn_format, end = turn_format, kwargs["eos_token"] if turn_format else SEPARATOR
        kwargs |= {"eos_token": end, "pad_token": kwargs.get("pad_token") or end}
        super().__init__(
            attribute_values=self.attribute_values, windows=self.windows, turn_format=turn_format, **kwargs
        )

    @classmethod
    def convert_to_native_format(cls, trust_remote_code: bool = False, **kwargs: object) -> dict[str, object]:
        if not kwargs.get("tokenizer_file"):
            raise UsageError(_LOST.format(kwargs["name_or_path"]))
        return kwargs  # tokenizer.json describes the whole backend, whatever its kind

    @classmethod
    def from_pretrained(
        cls, name: str | os.PathLike[str], *args: object, system_prompt: str | None = SYSTEM_PROMPT, **kwargs: object
    ) -> Self:
        """Load a saved `PersonaSparseTokenizer`, or wrap any other checkpoint's, as `from_tokenizer` does."""
        if "attribute_values" in (saved := get_tokenizer_config(name, **kwargs)):
            if system_prompt != SYSTEM_PROMPT:
                raise UsageError(f"{name} keeps the system_prompt that it was trained with. Set it on a stock model.")
            return super().from_pretrained(name, *args, **kwargs)
        if not saved and "routing" in PersonaSparseConfig.get_config_dict(name, **kwargs)[0]:
            raise UsageError(_LOST.format(name))
        stock = AutoTokenizer.from_pretrained(name, *args, **{"trust_remote_code": False} | kwargs)
        return cls.from_tokenizer(stock, system_prompt)

    @classmethod
    def from_tokenizer(cls, tokenizer: TokenizersBackend, system_prompt: str | None = SYSTEM_PROMPT) -> Self:
        """Wrap a tokenizer, keeping all its ids.

        A chat model's dialogues open with `system_prompt`, or for None with its template's own. That one usually
        calls the model an AI assistant, which a persona then has to overrule.
        """
        tokens = {name: getattr(tokenizer, name) for name in ("unk_token", "bos_token", "pad_token")}
        if turn_format := read_turn_format(tokenizer, system_prompt):
            tokens |= {"eos_token": tokenizer.convert_ids_to_tokens(turn_format["user"][0]), "turn_format": turn_format}
        own = cls(tokenizer_object=tokenizer.backend_tokenizer, name_or_path=tokenizer.name_or_path, **tokens)
        if turn_format:  # some chat models leave markers such as <think> ordinary, and a user could then type them
            own.add_tokens([each for each in own.get_added_vocab() if _MARKER.fullmatch(each)], special_tokens=True)
        return own

    @classmethod
    def from_characters(cls, dialogues: Iterable[Dialogue]) -> Self:
        """Build a tokenizer with one token for each character of these dialogues and of their personas."""
        characters = {chr(code) for code in range(32, 127)} | {"\n"}
        for dialogue in dialogues:
            messages = messages_of(dialogue)
            personas = [next_responder(dialogue, messages), *(persona_of(dialogue, each) for each in messages)]
            characters.update(*(message["content"] for message in messages))
            characters.update(*(line for persona in personas for line in persona_lines(persona)))
        vocabulary = {token: index for index, token in enumerate(["[PAD]", "[UNK]", SEPARATOR, *sorted(characters)])}
        backend = Tokenizer(models.BPE(vocabulary, merges=[], unk_token="[UNK]"))
        backend.decoder = decoders.Fuse()
        return cls(tokenizer_object=backend, pad_token="[PAD]", unk_token="[UNK]")

    def learn_attributes(self, personas: Iterable[Persona], min_count: int = 1) -> None:
        """Give an id to each attribute value that at least `min_count` personas have. Known values keep theirs."""
        cleaned = map(as_persona, personas)
        pairs = ((key, value) for each in cleaned for key, values in each.items() if key != FACTS for value in values)
        for pair, count in sorted(Counter(pairs).items()):
            if count >= min_count and pair not in self._attribute_ids:
                self.attribute_values.append(list(pair))
                self._attribute_ids[pair] = len(self.attribute_values)

    def _attribute_weights(self, persona: dict[str, list[str]]) -> dict[int, float]:
        """Return each known attribute's weight. Keys add up, and the values of one key are averaged."""
        weights = {}
        for key, values in persona.items():
            known = [number for value in values if (number := self._attribute_ids.get((key, value)))]
            weights.update({number: 1 / len(known) for number in known})
        return weights

    def opening(self, role: str | None) -> list[int]:
        """Return the ids between a turn of this role and the text before it."""
        if self.turn_format is None:
            return [self.eos_token_id]
        return self.turn_format["user"] if role == "user" else self.turn_format["assistant"]

    @property
    def reply_start_id(self) -> int:
        return self.opening("assistant")[-1]

    def reply_opening(self, role: str) -> PersonaTurn:
        """Return the end of a reply's context: its turn's opening, without the token that starts the decoder."""
        return PersonaTurn(self.opening(role)[:-1], {})

    def encode_turns(self, dialogue: Dialogue, messages: Sequence[Message]) -> list[PersonaTurn]:
        texts, turns = self.encode_texts([message["content"] for message in messages]), []
        for message, ids in zip(messages, texts, strict=True):
            role, attributes = message["role"], self._attribute_weights(persona_of(dialogue, message))
            turns.append(PersonaTurn([*self.opening(role), *ids], attributes, role, is_learnt(message)))
        return turns

    def contexts(self, turns: Sequence[PersonaTurn]) -> tuple[list[PersonaTurn], list[int]]:
        """Cut each turn to its newest tokens. Also return the first turn of the context that each one ends."""
        window, cut = self.windows["max_context_length"], []
        if self.turn_format:
            window -= len(self.turn_format["start"]) + max(len(self.opening(role)) for role in ("user", "assistant"))
        for turn in turns:
            if (room := window - (length := len(self.opening(turn.role)))) < 1:
                raise UsageError(f"max_context_length must be {1 - room} higher, for the chat format and one token.")
            cut.append(turn._replace(ids=turn.ids[:length] + turn.ids[length:][-room:]))
        return cut, window_starts([len(turn.ids) for turn in cut], window)

    def as_context(self, turns: Sequence[PersonaTurn], role: str = "assistant") -> list[PersonaTurn]:
        """Add what a chat format puts before turns from `contexts`, and before the reply of `role`."""
        if not self.turn_format:
            return list(turns)
        first, *rest = turns
        if first.role == "user":  # the start opens it
            first = first._replace(ids=first.ids[len(self.opening("user")) :])
        return [PersonaTurn(self.turn_format["start"], {}, is_learnt=False), first, *rest, self.reply_opening(role)]

    def is_truncated(self, dialogue: Dialogue, persona: Persona = None) -> bool:
        """Tell whether `encode_dialogue` leaves part of the last message, or of the target persona, unread."""
        messages, longest = messages_of(dialogue), self.windows["max_persona_length"]
        last = self.encode_turns(dialogue, messages[-1:])
        persona = next_responder(dialogue, messages) if persona is None else persona
        is_cut = self.contexts(last)[0] != last or len(self.persona_ids(persona, longest + 1)) > longest
        return is_cut or "media" in messages[-1]

    def persona_ids(self, persona: Persona, max_length: int | None = None) -> list[int]:
        """Encode the target persona's key-value sequence, which is empty for an empty persona."""
        lines, longest = list(persona_lines(persona)), max_length or self.windows["max_persona_length"]
        if self.turn_format and lines:
            (text,) = self.encode_texts(["\n".join([_INTRODUCTION, *lines])])
            return [*(self.turn_format["system"] + text)[: longest - 1], self.eos_token_id]
        return [token for ids in self.encode_texts(lines) for token in (self.eos_token_id, *ids)][:longest]

    def pad_inputs(
        self, contexts: Sequence[Sequence[PersonaTurn]], personas: Sequence[Sequence[int]]
    ) -> dict[str, np.ndarray]:
        """Build the encoder's inputs for contexts and target personas, padded on the right."""
        rows = [[token for turn in turns for token in turn.ids] for turns in contexts]
        input_ids, mask = pad_rows(rows, self.pad_token_id)
        persona_ids, persona_mask = pad_rows(personas, self.pad_token_id, min_width=1)
        most = max((len(turn.attributes) for turns in contexts for turn in turns), default=0)
        ids, weights = (np.zeros((*mask.shape, max(most, 1)), dtype) for dtype in (np.int64, np.float32))
        for row, turns in enumerate(contexts):
            start = 0
            for turn in turns:
                place = (row, slice(start, start + len(turn.ids)), slice(len(turn.attributes)))
                ids[place], weights[place] = list(turn.attributes), list(turn.attributes.values())
                start += len(turn.ids)
        return {
            "input_ids": input_ids,
            "attention_mask": mask,
            "attribute_ids": ids,
            "attribute_weights": weights,
            "persona_input_ids": persona_ids,
            "persona_attention_mask": persona_mask,
        }

    def encode_dialogues(
        self,
        dialogues: Sequence[Dialogue],
        personas: Persona | Sequence[Persona] = None,
        return_tensors: str | None = None,
    ) -> BatchEncoding:
        """Build the inputs of `generate` for the next reply to each dialogue. The oldest turns are cut first.

        `personas` is one target persona for all, or a list with one for each dialogue. It replaces that of the record's
        assistant, while context turns keep the record's.
        """
        if isinstance(dialogues, str | Mapping):
            raise UsageError("encode_dialogues takes a list of dialogues. For one, call encode_dialogue.")
        if personas is None or isinstance(personas, str | Mapping):
            personas = [personas] * len(dialogues)
        contexts, targets = [], []
        for dialogue, persona in zip(dialogues, personas, strict=True):
            messages = messages_of(dialogue)
            turns, starts = self.contexts(self.encode_turns(dialogue, messages))
            contexts.append(self.as_context(turns[starts[-1] :]))
            targets.append(self.persona_ids(next_responder(dialogue, messages) if persona is None else persona))
        inputs = self.pad_inputs(contexts, targets)
        listed = inputs if return_tensors else {name: rows.tolist() for name, rows in inputs.items()}
        return BatchEncoding(listed, tensor_type=return_tensors)

    def encode_dialogue(
        self, dialogue: Dialogue, persona: Persona = None, return_tensors: str | None = None
    ) -> BatchEncoding:
        """Encode one record, list of messages or string like `encode_dialogues`. Tensors have a batch axis of one."""
        batch = self.encode_dialogues([dialogue], [persona], return_tensors)
        return batch if return_tensors else BatchEncoding({name: rows[0] for name, rows in batch.items()})

    def decode_reply(self, ids: Sequence[int] | np.ndarray | Tensor) -> str:
        """Decode generated ids, without special tokens or WordPiece's spaces between Chinese characters."""
        text = self.decode(ids, skip_special_tokens=True).strip()
        is_word_piece = isinstance(self.backend_tokenizer.model, models.WordPiece)
        return _SPACE_IN_UNSPACED_TEXT.sub("", text) if is_word_piece else text
