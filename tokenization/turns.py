"""Ids for text that must stay text."""

import copy
from collections.abc import Sequence
from typing import Any


class EncodesText:
    """Mixin for a tokenizer that must never turn what a user typed into a special token."""

    backend_tokenizer: Any
    _text_backend: Any = None
    _text_backend_tokens: Any = None

    def encode_texts(self, texts: Sequence[str]) -> list[list[int]]:
        """Ids of each text, with nothing added or cut. A typed "[SEP]" gives the ids of its characters."""
        return [encoding.ids for encoding in self._text_encodings(texts)]

    def _text_encodings(self, texts: Sequence[str]) -> list[Any]:
        # The shared backend's truncation and special-token flags change with each call, in any thread: use a copy.
        added = self.backend_tokenizer.get_added_tokens_decoder()
        if added != self._text_backend_tokens:
            backend = copy.deepcopy(self.backend_tokenizer)
            backend.no_truncation()
            backend.no_padding()
            self._text_backend, self._text_backend_tokens = backend, added
        self._text_backend.encode_special_tokens = True  # pickling forgets this flag
        return [self._text_backend.encode(text, add_special_tokens=False) for text in texts]
