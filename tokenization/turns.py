"""From text and messages to token ids, with the `tokenizers` library alone."""

import re
import sys
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from itertools import accumulate, count, pairwise
from typing import Self, cast

import numpy as np
from tokenizers import AddedToken, Regex, Tokenizer, models, pre_tokenizers

from ..dialogue import Json, Message, names_under, services_of, whole_text
from .units import spell_symbols, without_attached_symbols
from .windows import NO_WORD, Turn, Window, newest

_LETTERS = re.compile(r"[^\W_\u2e80-\U0010ffff]{2}")
_MARKERS = ("cls", "usr", "sys", "unk")
OPTIONS = ("spell_symbols", "user_prompt", "assistant_prompt", "keep_start")


def pad_rows(
    rows: Sequence[Sequence[int] | np.ndarray], fill: int = 0, min_width: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Pad rows of ids, or arrays that differ only in length, on the right. Also return the mask of their own places."""
    if len(rows) == 1 and len(rows[0]) >= min_width:
        return np.array(rows, np.int64), np.ones((1, len(rows[0])), np.int64)
    lengths = np.array([len(row) for row in rows], dtype=np.int64)
    mask = np.arange(lengths.max(initial=min_width)) < lengths[:, None]
    own = np.concatenate([np.asarray(row, np.int64) for row in rows] or [np.empty(0, np.int64)])
    padded = np.full((*mask.shape, *own.shape[1:]), fill, dtype=np.int64)
    padded[mask] = own
    return padded, mask.astype(np.int64)


@dataclass(frozen=True)
class TurnEncoder:
    """Turns messages into TOD-BERT's turns. `backend` is from `text_backend`."""

    backend: Tokenizer
    cls_token_id: int
    usr_token_id: int
    sys_token_id: int
    unk_token_id: int | None
    # The rest is as in `TodBertTokenizer`.
    spell_symbols: bool = False
    user_prompt: str = ""
    assistant_prompt: str = ""
    keep_start: bool = False

    @classmethod
    def from_settings(cls, backend: Tokenizer, settings: Mapping[str, Json]) -> Self:
        """Build the encoder that a tokenizer_config.json describes."""
        named = {**cast(Mapping[str, Json], settings.get("model_specific_special_tokens") or {}), **settings}
        ids = {f"{kind}_token_id": backend.token_to_id(str(named.get(f"{kind}_token"))) for kind in _MARKERS}
        return cls(backend, **ids, **{name: settings[name] for name in OPTIONS if name in settings})  # type: ignore[arg-type]

    def encode_turns(self, messages: Sequence[Message], first_index: int = 0, split_words: bool = False) -> list[Turn]:
        """Encode each message after its marker. An opening user turn gets an empty assistant turn before it.

        Args:
            first_index: The number of earlier messages, if these continue a dialogue.
            split_words: Keep a word's own tokens beside an unknown emoji, as a head that gives spans needs.
        """
        if messages[0]["role"] == "user" and not first_index:
            messages, first_index = [{"role": "assistant", "content": ""}, *messages], -1
        return [self._encode_turn(*pair, split_words) for pair in zip(count(first_index), messages)]

    def last_window(self, turns: Sequence[Turn], max_length: int) -> Window:
        """Return one row for the last turn. Past `max_length` the oldest tokens go first."""
        *earlier, last = turns
        last = last.select(range(min(len(last.offsets), max_length - 2))) if self.keep_start else last
        return Window(self.cls_token_id, newest([*earlier, last], max_length - 1), [last.index])

    def dialogue_ids(self, messages: Sequence[Message], max_length: int = sys.maxsize) -> list[int]:
        return self.last_window(self.encode_turns(messages), max_length).ids

    def _encode_turn(self, index: int, message: Message, split_words: bool) -> Turn:
        text = whole_text(message["content"])
        ids, offsets, words = self._tokenize(text) if text else ([], [], [])
        if self.unk_token_id in ids and self.spell_symbols:
            spelt, sources = spell_symbols(text, lambda symbol: self.unk_token_id in self._tokenize(symbol)[0])
            ids, offsets, words = self._tokenize(spelt)
            offsets = [(sources[min(start, end - 1)][0], sources[end - 1][1]) for start, end in offsets]
            pairs = zip(pairwise(words), pairwise(offsets), strict=True)  # the words of one name count as one
            words = list(accumulate((a != b and left != right for (a, b), (left, right) in pairs), initial=0))
        elif self.unk_token_id in ids and split_words:
            ids, offsets, words = self._tokenize(without_attached_symbols(text))
        is_user = message["role"] == "user"
        if text and (prompt := (self.user_prompt if is_user else self.assistant_prompt).strip()):
            # Its tokens cover no character and belong to no word, so no span starts or ends in them.
            first = self._tokenize(prompt)[0]
            ids, offsets, words = first + ids, [(0, 0)] * len(first) + offsets, [NO_WORD] * len(first) + words
        ids = [self.usr_token_id if is_user else self.sys_token_id, *ids]
        has_no_text = message.get("media") is True and not text
        contexts = names_under("contexts", message) if "contexts" in message else None
        labels = (services_of(message), has_no_text, contexts, message.get("among"))
        return Turn(index, message["role"], text, ids, offsets, words, *labels)

    def _tokenize(self, text: str) -> tuple[list[int], list[tuple[int, int]], list[int]]:
        """Return each token's id, its place in the text without spaces, and its word's number. A sign is a word."""
        self.backend.encode_special_tokens = True  # pickling forgets this flag
        encoded = self.backend.encode(text, add_special_tokens=False)
        if isinstance(self.backend.model, models.WordPiece):
            return encoded.ids, encoded.offsets, [word or 0 for word in encoded.word_ids]
        offsets = [(end - len(text[start:end].lstrip()), end) for start, end in encoded.offsets]
        # Tokens that share a character are of one word, as are touching letters in scripts that have spaces. A token
        # that is only a space opens the next word.
        breaks = (
            first < end <= start and not (end == start and _LETTERS.fullmatch(text, end - 1, end + 1))
            for (first, end), (start, _) in pairwise(offsets)
        )
        return encoded.ids, offsets, list(accumulate(breaks, initial=0))[: len(offsets)]


class EncodesText:
    """Mixin for a tokenizer that must never turn what a user typed into a special token."""

    backend_tokenizer: Tokenizer
    _for_text: tuple[dict[int, AddedToken], Tokenizer] | None = None

    @property
    def text_backend(self) -> Tokenizer:
        """A copy of the backend, as the shared one's truncation and flags change with each call, in any thread."""
        added, known = self.backend_tokenizer.get_added_tokens_decoder(), self._for_text
        if known is None or known[0] != added:
            self._for_text = known = added, text_backend(deepcopy(self.backend_tokenizer))
        known[1].encode_special_tokens = True  # pickling forgets this flag
        return known[1]

    def encode_texts(self, texts: Sequence[str]) -> list[list[int]]:
        """Ids of each text, with nothing added or cut. A typed "[SEP]" gives the ids of its characters."""
        backend = self.text_backend
        return [backend.encode(whole_text(text), add_special_tokens=False).ids for text in texts]


def text_backend(backend: Tokenizer) -> Tokenizer:
    """Set a tokenizer up to encode plain text: it pads, cuts and adds nothing."""
    backend.no_truncation()
    backend.no_padding()
    backend.post_processor = None  # it would trim offsets by rules of its own
    if isinstance(backend.model, models.Unigram):
        # SentencePiece has "<s>" and the like among its pieces too. A cut after the first character hides them.
        specials = [token.content for token in backend.get_added_tokens_decoder().values() if token.special]
        starts = "|".join(f"{re.escape(token[0])}(?={re.escape(token[1:])})" for token in specials)
        cut = pre_tokenizers.Split(Regex(starts), "merged_with_previous")
        backend.pre_tokenizer = pre_tokenizers.Sequence([*filter(None, [backend.pre_tokenizer]), cut])
    return backend
