"""The examples that an intent model compares a text with: their vectors and hashed character n-grams."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self
from zipfile import BadZipFile

import numpy as np

from ...errors import UsageError
from ..backend import unit_length
from .spelling import word_hashes

_NGRAM_SIZES, _MAX_NGRAM_CHARACTERS, _MAX_WORDS = range(3, 6), 600, 50_000
_HASH_BASE = np.uint32(0x01000193)
_PROTOTYPE_WEIGHT, _VECTOR_WEIGHT, _NGRAM_WEIGHT = 0.55, 0.37, 0.08


def ngram_hashes(text: str) -> np.ndarray:
    """Return the distinct hashes of a text's character n-grams, without regard to case and punctuation."""
    folded = re.sub("['’]", "", unicodedata.normalize("NFKC", text[:_MAX_NGRAM_CHARACTERS]).casefold())
    words = folded.translate(
        {ord(each): " " for each in set(folded) if unicodedata.category(each)[0] not in "LMN"}
    ).split()
    hashes = letters = np.frombuffer(f" {' '.join(words)} ".encode("utf-32-le"), "<u4")
    by_size = [hashes := hashes[:-1] * _HASH_BASE + letters[size - 1 :] for size in range(2, _NGRAM_SIZES.stop)]
    return np.array(sorted(set(np.concatenate(by_size[_NGRAM_SIZES.start - 2 :]).tolist())), np.uint32)


def _by_hash(pairs: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(pairs[:, pairs[0].argsort(kind="stable")], np.uint32)


def _commonest(counts: Mapping[int, int]) -> np.ndarray:
    return np.array(Counter(counts).most_common(_MAX_WORDS), np.uint32).reshape(-1, 2)


@dataclass(frozen=True)
class ExampleIndex:
    """The first three arrays have a row for each example."""

    vectors: np.ndarray  # of unit length
    labels: np.ndarray  # indices in the config's `labels`
    is_added: np.ndarray  # by `add_intents`, and not by training
    ngrams: np.ndarray  # [2, pairs]: a hash, and an example that has it, sorted by hash
    words: np.ndarray  # [words, 2]: a word's hash, and how many texts have it

    @classmethod
    def build(cls, texts: Sequence[str], vectors: np.ndarray, labels: Sequence[int], is_added: bool) -> Self:
        hashes = list(map(ngram_hashes, texts))
        owners = np.repeat(range(len(texts)), list(map(len, hashes)))
        ngrams = _by_hash(np.stack([np.concatenate(hashes or [owners]), owners]))
        rounded = unit_length(vectors).astype(np.float16).astype(np.float32)  # as a save would
        return cls(rounded, np.array(labels, np.int64), np.full(len(texts), is_added), ngrams, _commonest({}))

    def with_words(self, texts: Iterable[str]) -> Self:
        """Return the index with these texts' words added to those that a typo may be corrected to."""
        counts = Counter(self.word_counts)
        for text in texts:
            counts.update(word_hashes(text))
        return replace(self, words=_commonest(counts))

    def select(self, kept: np.ndarray) -> Self:
        """Return the examples that a mask marks."""
        hashes, owners = self.ngrams[:, kept[self.ngrams[1]]]
        ngrams = np.stack([hashes, (kept.cumsum() - 1)[owners]]).astype(np.uint32)
        return type(self)(self.vectors[kept], self.labels[kept], self.is_added[kept], ngrams, self.words)

    def join(self, later: Self) -> Self:
        rows = (np.concatenate([vars(self)[name], vars(later)[name]]) for name in ("vectors", "labels", "is_added"))
        vectors, labels, is_added = rows
        ngrams = _by_hash(np.hstack([self.ngrams, later.ngrams + np.array([[0], [len(self.labels)]])]))
        words = _commonest(Counter(self.word_counts) + Counter(later.word_counts))
        return type(self)(vectors, labels, is_added, ngrams, words)

    def bounded(self, most: int) -> Self:
        """Return the added examples, and the first `most` others of each intent."""
        kept = self.is_added.copy()
        for label in np.unique(self.labels):
            kept[np.flatnonzero((self.labels == label) & ~self.is_added)[:most]] = True
        return self.select(kept)

    @cached_property
    def text_keys(self) -> np.ndarray:
        """A number for each example, which is the same for the same words. A text without words has 0."""
        return np.bincount(self.ngrams[1], self.ngrams[0], len(self.labels))

    @cached_property
    def word_counts(self) -> dict[int, int]:
        return dict(self.words.tolist())

    def _squared_idf(self, counts: np.ndarray) -> np.ndarray:
        return (np.log((1 + len(self.labels)) / (1 + counts)) + 1) ** 2

    @cached_property
    def _norms(self) -> np.ndarray:
        counts = np.unique(self.ngrams[0], return_counts=True)[1]
        return np.sqrt(np.bincount(self.ngrams[1], self._squared_idf(counts).repeat(counts), len(self.labels)))

    def ngram_cosines(self, text: str) -> np.ndarray:
        """Return a text's TF-IDF cosine with each example. The n-grams that no example has count in its norm."""
        hashes, (known, owners) = ngram_hashes(text), self.ngrams
        starts = known.searchsorted(hashes)
        counts = known.searchsorted(hashes, "right") - starts
        places = np.arange(counts.sum()) + (starts - counts.cumsum() + counts).repeat(counts)
        weights = self._squared_idf(counts)
        products = np.bincount(owners[places], weights.repeat(counts), len(self.labels))
        return products / (np.sqrt(weights.sum()) * self._norms).clip(1e-12)

    def scores(self, text: str, vector: np.ndarray, prototypes: np.ndarray) -> np.ndarray:
        """Mix a text's cosine with each intent's prototype with those of that intent's best example.

        An intent without examples keeps its prototype's. A near copy of an example needs no help from the prototype,
        so that an example can mend a wrong answer.
        """
        cosines = self.vectors @ unit_length(vector)
        mixed = _PROTOTYPE_WEIGHT * np.maximum(prototypes[self.labels], np.square(cosines.clip(0) ** 2))
        mixed = mixed + _VECTOR_WEIGHT * cosines + _NGRAM_WEIGHT * self.ngram_cosines(text)
        scores = prototypes.astype(mixed.dtype)
        scores[self.labels] = -1
        np.maximum.at(scores, self.labels, mixed)
        return scores

    def save(self, path: str | os.PathLike[str]) -> None:
        arrays = {each.name: getattr(self, each.name) for each in fields(self)}
        np.savez_compressed(path, allow_pickle=False, **arrays | {"vectors": self.vectors.astype(np.float16)})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            with np.load(path) as stored:
                return cls(**{**stored, "vectors": stored["vectors"].astype(np.float32)})
        except (OSError, ValueError, EOFError, KeyError, TypeError, BadZipFile) as error:
            raise UsageError(f"{path} is damaged. Copy or download it again. ({error})") from error
