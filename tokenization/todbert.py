"""The tokenizer of TOD-BERT."""

from collections.abc import Collection, Sequence
from itertools import count
from typing import Any, ClassVar

from tokenizers import AddedToken
from transformers import BatchEncoding, BertTokenizer

from ..configuration.shipping import ShipsCode
from ..dialogue import Dialogue, messages_of
from ..errors import UsageError
from .turns import EncodesText
from .windows import Turn, Window, cut_windows, newest

_BERT_LENGTH = 512
_CHAT_TEMPLATE = """\
{%- set roles = messages | map(attribute='role') | list -%}
{%- set is_agent = 'assistant' not in roles and ('user' not in roles or 'system' in roles[roles.index('user'):]) -%}
{%- set turns = messages if is_agent else messages | rejectattr('role', 'equalto', 'system') | list -%}
{{ cls_token }}
{%- if turns[0]['role'] == 'user' %} {{ sys_token }}{% endif -%}
{%- for turn in turns %} {{ usr_token if turn['role'] == 'user' else sys_token }} {{ turn['content'] }}{% endfor -%}
"""


class TodBertTokenizer(ShipsCode, EncodesText, BertTokenizer):
    """BERT's tokenizer with two more special tokens, `[USR]` and `[SYS]`, which open turns.

    Markers that the vocabulary already has, in either letter case, are reused. `max_dialogue_length` is the
    model's window, which `from_backbone` and the trainer copy here from its config.
    """

    auto_classes: ClassVar = {"AutoTokenizer": "TodBertTokenizer"}

    def __init__(
        self,
        vocab: str | dict[str, int] | None = None,
        usr_token: str | None = None,
        sys_token: str | None = None,
        max_dialogue_length: int | None = None,
        **kwargs: Any,
    ) -> None:
        if kwargs.get("merges") or kwargs.get("word_tokenizer_type") or str(kwargs.get("cls_token")) == "<s>":
            raise UsageError(
                f"{kwargs.get('name_or_path')} does not use BERT's WordPiece tokenizer, which TOD-BERT needs. Choose a "
                "BERT or DistilBERT checkpoint such as google-bert/bert-base-multilingual-cased."
            )
        kwargs.setdefault("chat_template", _CHAT_TEMPLATE)
        kwargs.setdefault("model_max_length", _BERT_LENGTH)
        super().__init__(
            vocab=vocab or kwargs.pop("vocab_file", None), max_dialogue_length=max_dialogue_length, **kwargs
        )
        self.max_dialogue_length = max_dialogue_length
        markers = {"sys_token": self._add_marker(sys_token, "[SYS]"), "usr_token": self._add_marker(usr_token, "[USR]")}
        self._set_model_specific_special_tokens(markers)

    def _add_marker(self, given: str | None, default: str) -> str:
        known = (token for token in (default, default.lower()) if self.backend_tokenizer.token_to_id(token) is not None)
        marker = str(given or next(known, default))
        # A lower-case marker is matched after lower-casing, so "[SYS]" in a hand-built string still finds it.
        self.add_tokens([AddedToken(marker, special=True, normalized=marker.islower())], special_tokens=True)
        return marker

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
        rows = [self.dialogue_ids(dialogue, max_length) for dialogue in dialogues]
        width = max(map(len, rows), default=0)
        encoded = {
            "input_ids": [row + [self.pad_token_id] * (width - len(row)) for row in rows],
            "attention_mask": [[1] * len(row) + [0] * (width - len(row)) for row in rows],
        }
        return BatchEncoding(encoded, tensor_type=return_tensors)

    def dialogue_ids(self, dialogue: Dialogue, max_length: int | None = None) -> list[int]:
        """The `input_ids` of `encode_dialogue`, as a list."""
        turns = newest(self.encode_turns(dialogue), self._checked_length(max_length) - 1)
        return Window(self.cls_token_id, turns, []).ids

    def _checked_length(self, max_length: int | None) -> int:
        if max_length is None:
            max_length = self.max_dialogue_length or self.model_max_length
        if max_length < 3:
            raise UsageError(f"max_length must be at least 3, for [CLS], a marker and a token, not {max_length}.")
        return max_length

    def encode_turns(self, dialogue: Dialogue, first_index: int = 0) -> list[Turn]:
        """Each message with its marker. `first_index` is the number of earlier messages, if these continue some."""
        messages = messages_of(dialogue)
        if messages[0]["role"] == "user" and not first_index:
            messages, first_index = [{"role": "assistant", "content": ""}, *messages], -1
        markers = {"user": self.usr_token_id, "assistant": self.sys_token_id}
        roles, texts = ([message[key] for message in messages] for key in ("role", "content"))
        return [
            Turn(index, role, text, [markers[role], *encoded.ids], encoded.offsets, encoded.word_ids)
            for index, role, text, encoded in zip(count(first_index), roles, texts, self._text_encodings(texts))
        ]

    def windows(
        self, turns: Sequence[Turn], answered: Collection[int], max_length: int | None = None, turn_causal: bool = False
    ) -> list[Window]:
        """The rows of input that answer the messages with these indices. See `cut_windows`."""
        return cut_windows(turns, answered, self._checked_length(max_length), turn_causal, self.cls_token_id)
