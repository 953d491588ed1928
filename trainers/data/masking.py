"""BERT's masking."""

import numpy as np

from ...modeling_tod.kernels.token_loss import IGNORE
from ...tokenization.todbert import TodBertTokenizer


class Masker:
    """Chooses tokens to predict. Of these 80% become `[MASK]`, 10% a random word, and 10% stay.

    Special tokens, the markers among them, are never chosen and never put in.
    """

    def __init__(self, tokenizer: TodBertTokenizer, probability: float) -> None:
        self.mask_id, self.probability = tokenizer.mask_token_id, probability
        self.is_word = np.ones(len(tokenizer), dtype=bool)
        self.is_word[tokenizer.all_special_ids] = False
        self.words = np.flatnonzero(self.is_word)

    def __call__(self, tokens: list[int], generator: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return the corrupted ids, and labels that hold the true id at chosen positions."""
        ids = np.array(tokens)
        choice, action = generator.random((2, len(ids)))
        chosen = (choice < self.probability) & self.is_word[ids]
        random_words = generator.choice(self.words, len(ids))
        replacement = np.select([action < 0.8, action < 0.9], [self.mask_id, random_words], ids)
        return np.where(chosen, replacement, ids), np.where(chosen, ids, IGNORE)
