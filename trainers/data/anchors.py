"""The single utterances whose vectors pre-training holds in place."""

from collections.abc import Sequence

import numpy as np

from ...dialogue import Message
from ...errors import UsageError
from ...tokenization.todbert import TodBertTokenizer

_MAX_LENGTH = 32  # tokens, about as many as a request has


class Anchors:
    """Draws a dialogue's own turns, or, three times in four where there are any, texts on other subjects."""

    def __init__(self, tokenizer: TodBertTokenizer, window: int, count: int, texts: Sequence[str] = ()) -> None:
        if isinstance(texts, str) or not all(isinstance(text, str) for text in texts):
            raise UsageError("anchor_texts must be a list of strings, each one sentence or request.")
        self.tokenizer, self.window, self.count = tokenizer, min(window, _MAX_LENGTH), count
        self.texts = [text for text in texts if text.strip()]

    def draw(self, messages: Sequence[Message], generator: np.random.Generator) -> list[list[int]]:
        """Return each utterance as the opening turn of a user, which is how an intent model reads a request."""
        own = [each["content"] for each in messages if each["role"] == "user"] or [messages[0]["content"]]
        pools = (self.texts if self.texts and generator.random() < 0.75 else own for _ in range(self.count))
        texts = (pool[generator.integers(len(pool))] for pool in pools)
        return [self.tokenizer.dialogue_ids([{"role": "user", "content": text}], self.window) for text in texts]
