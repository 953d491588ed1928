"""What every dialogue tokenizer needs: ids for text that must stay text, and padding."""

import copy
import re
from collections.abc import Sequence
from itertools import chain

import numpy as np
from tokenizers import AddedToken, Encoding, Regex, Tokenizer, models, pre_tokenizers

from ..dialogue import whole_text


def pad_rows(rows: Sequence[Sequence[int]], fill: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The rows, padded on the right, and the mask of their own places."""
    lengths = np.array([len(row) for row in rows], dtype=np.int64)
    mask = np.arange(lengths.max(initial=0)) < lengths[:, None]
    padded = np.full(mask.shape, fill, dtype=np.int64)
    padded[mask] = list(chain.from_iterable(rows))
    return padded, mask.astype(np.int64)


class EncodesText:
    """Mixin for a tokenizer that must never turn what a user typed into a special token."""

    backend_tokenizer: Tokenizer
    _for_text: tuple[dict[int, AddedToken], Tokenizer] | None = None

    def encode_texts(self, texts: Sequence[str]) -> list[list[int]]:
        """Ids of each text, with nothing added or cut. A typed "[SEP]" gives the ids of its characters."""
        return [encoding.ids for encoding in self._text_encodings(texts)]

    def _text_encodings(self, texts: Sequence[str]) -> list[Encoding]:
        # The shared backend's truncation and special-token flags change with each call, in any thread: use a copy.
        added, known = self.backend_tokenizer.get_added_tokens_decoder(), self._for_text
        if known is None or known[0] != added:
            self._for_text = known = added, _text_backend(self.backend_tokenizer)
        known[1].encode_special_tokens = True  # pickling forgets this flag
        return [known[1].encode(whole_text(text), add_special_tokens=False) for text in texts]


def _text_backend(shared: Tokenizer) -> Tokenizer:
    backend = copy.deepcopy(shared)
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
