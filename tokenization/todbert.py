"""The tokenizer of TOD-BERT."""

import os
from collections.abc import Sequence
from typing import ClassVar, Self

from tokenizers import AddedToken, Tokenizer, models, pre_tokenizers
from transformers import AutoTokenizer, BatchEncoding, BertTokenizer, PreTrainedConfig, TokenizersBackend
from transformers.models.auto.tokenization_auto import get_tokenizer_config

from ..configuration.hub import locate
from ..configuration.shipping import ShipsCode
from ..dialogue import CALL_KEYS, ROLE_KEYS, ROLE_NAMES, TEXT_KEYS, TEXT_PARTS, Dialogue, messages_of, refuse_table
from ..errors import UsageError
from .turns import OPTIONS, EncodesText, TurnEncoder, pad_rows

_BERT_TOKENIZERS = ("BertTokenizer", "DistilBertTokenizer", "ElectraTokenizer", "TodBertTokenizer")
_NEEDED = ("cls_token", "sep_token", "pad_token", "mask_token")
_BERT_LENGTH = 512

# `dialogue.read_messages` in Jinja, for `apply_chat_template` and for servers that only run templates.
_NAMES = {
    "role_of": {name: role for role, names in ROLE_NAMES.items() for name in names.split()},
    "role_keys": ROLE_KEYS,
    "text_keys": TEXT_KEYS,
    "call_keys": CALL_KEYS,
    "text_parts": TEXT_PARTS,
}
CHAT_TEMPLATE = "".join(f"{{%- set {name} = {value!r} -%}}\n" for name, value in _NAMES.items())
CHAT_TEMPLATE += """\
{%- set read = namespace(roles=[], turns=[]) -%}
{%- for message in messages -%}
  {%- set given = message.items() | rejectattr(1, 'none') | list -%}
  {%- set name = dict(given)[role_keys | select('in', dict(given)) | first] | string -%}
  {%- set role = role_of.get(name | lower | reject('in', ' _-.:') | join) -%}
  {%- if not role %}{{ raise_exception('The role ' ~ name ~ ' is unknown. Use "user" or "assistant".') }}{% endif -%}
  {%- set text = dict(given).get(text_keys | select('in', dict(given)) | first | default(none), []) -%}
  {%- set found = namespace(texts=[]) -%}
  {%- for part in ([text] if text is string or text is mapping else text) -%}
    {%- if part is string or (part.get('type') in text_parts and part.get('text') is string) -%}
      {%- set found.texts = found.texts + [part if part is string else part.text] -%}
    {%- endif -%}
  {%- endfor -%}
  {%- set only_calls = given | selectattr(0, 'in', call_keys) | selectattr(1) | list and not found.texts | join -%}
  {%- set read.roles = read.roles + [role] -%}
  {%- if found.texts and not only_calls %}{% set read.turns = read.turns + [(role, found.texts)] %}{% endif -%}
{%- endfor -%}
{%- set roles = read.roles -%}
{%- set is_agent = 'assistant' not in roles and ('user' not in roles or 'system' in roles[roles.index('user'):]) -%}
{{ cls_token }}
{%- for role, texts in read.turns if role in ('user', 'system' if is_agent else 'assistant') -%}
  {%- if loop.first and role == 'user' %} {{ sys_token }}{% endif %} {{ usr_token if role == 'user' else sys_token }}
  {%- if prompts and texts | join %}{{ prompts['user' if role == 'user' else 'assistant'] }}{% endif -%}
  {{- ' ' ~ texts | join('\\n') -}}
{%- endfor -%}
"""


class TodBertTokenizer(ShipsCode, EncodesText, BertTokenizer):
    """An encoder's tokenizer with two more special tokens, `[USR]` and `[SYS]`, which open turns.

    Markers that the vocabulary already has, in either letter case, are reused.

    Args:
        max_dialogue_length: The model's window, which `from_backbone` and the trainer copy here from its config.
        wraps: The rules are those of another tokenizer than BERT's, and tokenizer.json holds them whole.
        spell_symbols: Read an emoji that the vocabulary lacks as its Unicode name. `from_backbone` turns this on.
        user_prompt, assistant_prompt: Read before each of that speaker's turns. `from_backbone` copies the config's.
        keep_start: `encode_dialogue` cuts a last turn that is too long at its end, as sentence-transformers does.
    """

    auto_classes: ClassVar = {"AutoTokenizer": "TodBertTokenizer"}

    def __init__(
        self,
        vocab: str | dict[str, int] | None = None,
        usr_token: str | None = None,
        sys_token: str | None = None,
        max_dialogue_length: int | None = None,
        wraps: bool = False,
        spell_symbols: bool = False,
        user_prompt: str = "",
        assistant_prompt: str = "",
        keep_start: bool = False,
        **kwargs: object,
    ) -> None:
        kwargs = {"chat_template": CHAT_TEMPLATE, "model_max_length": _BERT_LENGTH} | kwargs
        kwargs |= {"max_dialogue_length": max_dialogue_length, "spell_symbols": spell_symbols}
        kwargs |= {"user_prompt": user_prompt, "assistant_prompt": assistant_prompt, "keep_start": keep_start}
        source = kwargs.get("name_or_path")
        if wraps and (kwargs.get("tokenizer_file") or kwargs.get("tokenizer_object")):
            TokenizersBackend.__init__(self, wraps=True, **kwargs)
        else:
            super().__init__(vocab=vocab or kwargs.pop("vocab_file", None), **kwargs)
        if source and self.vocab_size <= len(self.all_special_tokens):  # the library makes one up of special tokens
            raise UsageError(f"{source} lacks its tokenizer's vocabulary, tokenizer.json. Copy or download it again.")
        self.max_dialogue_length, self.spell_symbols = max_dialogue_length, spell_symbols
        self.user_prompt, self.assistant_prompt, self.keep_start = user_prompt, assistant_prompt, keep_start
        # Whether a token can hold the space before it, or both a word and a sign.
        self._keeps_spaces = not isinstance(self.backend_tokenizer.model, models.WordPiece)
        markers = {"sys_token": self._add_marker(sys_token, "[SYS]"), "usr_token": self._add_marker(usr_token, "[USR]")}
        self._set_model_specific_special_tokens(markers)

    def _add_marker(self, given: str | None, default: str) -> str:
        known = (token for token in (default, default.lower()) if self.backend_tokenizer.token_to_id(token) is not None)
        marker, strip = str(given or next(known, default)), self._keeps_spaces
        # A lower-case marker is matched after lower-casing, so "[SYS]" in a hand-built string still finds it.
        token = AddedToken(marker, special=True, normalized=marker.islower(), lstrip=strip, rstrip=strip)
        self.add_tokens([token], special_tokens=True)
        return marker

    @classmethod
    def convert_to_native_format(cls, trust_remote_code: bool = False, **kwargs: object) -> dict[str, object]:
        return kwargs if kwargs.get("wraps") else super().convert_to_native_format(trust_remote_code, **kwargs)

    @classmethod
    def from_pretrained(
        cls, pretrained_model_name_or_path: str | os.PathLike[str], *args: object, **kwargs: object
    ) -> Self:
        """Load a saved `TodBertTokenizer`, or add the markers to any encoder's tokenizer."""
        name = locate(pretrained_model_name_or_path)
        kind = get_tokenizer_config(name, **kwargs).get("tokenizer_class") or ""
        is_bert = kind.removesuffix("Fast") in _BERT_TOKENIZERS
        if not kind:
            model_type = PreTrainedConfig.get_config_dict(name, **kwargs)[0].get("model_type", "bert")
            is_bert = model_type.startswith(("bert", "distilbert", "todbert"))
        if not is_bert:
            return cls._wrap(name, AutoTokenizer.from_pretrained(name, *args, **{"trust_remote_code": False} | kwargs))
        return super().from_pretrained(name, *args, **kwargs)

    @classmethod
    def _wrap(cls, name: str, stock: TokenizersBackend) -> Self:
        if not stock.is_fast or any(getattr(stock, token) is None for token in _NEEDED):
            raise UsageError(
                f"{name} has a {type(stock).__name__}. TOD-BERT needs an encoder's tokenizer that the `tokenizers` "
                f"library runs and that has {', '.join(_NEEDED)}, such as that of FacebookAI/xlm-roberta-base."
            )
        _add_prefix_space(stock.backend_tokenizer)
        settings = {key: getattr(stock, key) for key in ("model_input_names", "padding_side", "truncation_side")}
        settings |= {"model_max_length": stock.model_max_length} if stock.model_max_length < 10**9 else {}
        backend = stock.backend_tokenizer
        return cls(wraps=True, tokenizer_object=backend, name_or_path=name, **settings, **stock.special_tokens_map)

    def set_prompts(self, user: str, assistant: str) -> None:
        """Make `encode_dialogue` and the chat template open each speaker's turns with this text."""
        if (user, assistant) != (self.user_prompt, self.assistant_prompt):
            self.user_prompt, self.assistant_prompt = user, assistant
            prompts = {"user": f" {user.strip()}".rstrip(), "assistant": f" {assistant.strip()}".rstrip()}
            self.chat_template = f"{{%- set prompts = {prompts!r} -%}}\n{CHAT_TEMPLATE}"

    def encode_dialogue(
        self, dialogue: Dialogue, max_length: int | None = None, return_tensors: str | None = None
    ) -> BatchEncoding:
        """Encode a record, a list of messages or a string as `[CLS] [SYS] ... [USR] ...`.

        Past `max_length` (by default the model's window) the oldest tokens go first. Tensors have a batch axis of one.
        """
        ids = self.dialogue_ids(dialogue, max_length)
        encoded = {"input_ids": ids, "attention_mask": [1] * len(ids)}
        return BatchEncoding(encoded, tensor_type=return_tensors, prepend_batch_axis=True)

    def encode_dialogues(
        self, dialogues: Sequence[Dialogue], max_length: int | None = None, return_tensors: str | None = None
    ) -> BatchEncoding:
        """Encode several dialogues, padded on the right to the longest."""
        refuse_table(dialogues)
        if isinstance(dialogues, str):
            raise UsageError("encode_dialogues takes a list of dialogues. For one, call encode_dialogue.")
        ids, mask = pad_rows([self.dialogue_ids(dialogue, max_length) for dialogue in dialogues], self.pad_token_id)
        encoded = {"input_ids": ids, "attention_mask": mask}
        return BatchEncoding({name: rows.tolist() for name, rows in encoded.items()}, tensor_type=return_tensors)

    def dialogue_ids(self, dialogue: Dialogue, max_length: int | None = None) -> list[int]:
        """Return the `input_ids` of `encode_dialogue`, as a list."""
        if max_length is None:
            max_length = self.max_dialogue_length or self.model_max_length
        if max_length < 3:
            raise UsageError(f"max_length must be at least 3, for [CLS], a marker and a token, not {max_length}.")
        return self.turn_encoder.dialogue_ids(messages_of(dialogue), max_length)

    @property
    def turn_encoder(self) -> TurnEncoder:
        """The part of this tokenizer that answering needs, which imports no transformers."""
        ids = (self.cls_token_id, self.usr_token_id, self.sys_token_id, self.unk_token_id)
        return TurnEncoder(self.text_backend, *ids, *(getattr(self, name) for name in OPTIONS))


def _add_prefix_space(backend: Tokenizer) -> None:
    """Give a word the same tokens at the start of a turn as within it, and in a chat template."""
    rules = backend.pre_tokenizer
    for rule in rules if isinstance(rules, pre_tokenizers.Sequence) else [rules]:  # type: ignore[union-attr]
        if isinstance(rule, pre_tokenizers.ByteLevel):
            rule.add_prefix_space = True
        elif isinstance(rule, pre_tokenizers.Metaspace):
            rule.prepend_scheme = "always"
