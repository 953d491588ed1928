"""Match a turn to a persona's facts, with a sentence encoder that is no part of the checkpoint."""

from collections.abc import Sequence
from functools import lru_cache
from operator import mul
from threading import Lock
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize
from transformers import AutoModel, AutoTokenizer

from ..tokenization.facts import (
    SMALL_TALK,
    Fact,
    asks_something,
    asks_yes_or_no,
    content_words,
    facts_of,
    has_answer_type,
    is_denial,
    is_keywords,
    stem,
)
from ..tokenization.personas import FACTS, Persona, as_persona

DEFAULT_FACT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_MAX_READ_FACTS = 8
_MAX_TEXT_TOKENS, _EMBEDDING_BATCH_SIZE, _KEPT_VECTORS = 128, 32, 20_000
_MAX_TEXT_CHARACTERS = 16 * _MAX_TEXT_TOKENS  # bounds the cache's keys, and patterns that take quadratic time
_CANDIDATES, _MAX_ASKED_WORDS, _MAX_TOLD_WORDS = 3, 32, 128


class Evidence(NamedTuple):
    """What a logistic regression reads to tell whether a fact answers a question."""

    cosine: float
    behind_nearest: float
    lacks_answer_type: float
    shares_a_word: float  # which raises the cosine of any question on the fact's subject
    has_every_word: float
    rest_similarity: float  # of the question's other words to the fact's other words
    asks_yes_or_no: float
    is_denial: float


# These suit the default encoder. `python -m benchmarks.persona.fit_matcher` gives the weights, and tests the limits.
_WEIGHTS, _BIAS = Evidence(9.3, -20.4, -2.64, -2.77, 2.23, 2.57, -1.49, 1.31), -3.91
_MIN_LOGIT, _MIN_STRICT_LOGIT = -1.4, -0.3
_MIN_SMALL_TALK_COSINE, _SMALL_TALK_MARGIN, _MIN_KEYWORD_COSINE = 0.5, 0.1, 0.25


class FactMatch(NamedTuple):
    persona: dict[str, list[str]]  # with only the facts that are nearest to the turn
    cosine: float  # of the nearest one
    fact: Fact | None  # the one that answers the turn
    is_question: bool  # the turn asks for something, and is no small talk


class FactMatcher:
    """Threads may share one."""

    def __init__(self, name: str) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False, split_special_tokens=True)
        with torch.random.fork_rng([]):  # a training run's draws must not depend on when this loads
            self._encoder = AutoModel.from_pretrained(name, trust_remote_code=False, dtype=torch.float32).eval()
        self._vectors, self._lock = dict[str, Tensor](), Lock()

    @torch.no_grad()
    def _embed(self, texts: Sequence[str]) -> Tensor:
        texts = [text[:_MAX_TEXT_CHARACTERS] for text in texts]
        with self._lock, torch.autocast("cpu", enabled=False):
            if len(self._vectors) > _KEPT_VECTORS:
                self._vectors.clear()
            new = sorted(set(texts) - self._vectors.keys(), key=lambda text: (len(text), text))
            for batch in (new[at : at + _EMBEDDING_BATCH_SIZE] for at in range(0, len(new), _EMBEDDING_BATCH_SIZE)):
                longest = min(_MAX_TEXT_TOKENS, self._encoder.config.max_position_embeddings)
                inputs = self._tokenizer(batch, padding=True, truncation=True, max_length=longest, return_tensors="pt")
                sums = (self._encoder(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(1)
                self._vectors |= zip(batch, normalize(sums), strict=True)
            return torch.stack([self._vectors[text] for text in texts])

    def _cosines(self, firsts: Sequence[str], seconds: Sequence[str]) -> Tensor:
        return (self._embed(firsts)[:, None] * self._embed(seconds)).sum(2)

    def nearest(self, turn: str, persona: Persona) -> tuple[dict[str, list[str]], list[tuple[float, Fact]]]:
        """Return the persona that is to be read after this turn, and all its facts with their cosines, best first."""
        if not (facts := facts_of(whole := as_persona(persona))):
            return whole, []
        asked = (
            self._cosines([turn], texts)[0]
            for texts in zip(*((each.text, each.question or each.text) for each in facts), strict=True)
        )
        ranked = sorted(zip(torch.maximum(*asked).tolist(), facts, strict=True), key=lambda pair: -pair[0])
        if len(listed := whole.get(FACTS, [])) > _MAX_READ_FACTS:
            places = set(listed)
            whole = whole | {FACTS: [fact.source for _, fact in ranked if fact.source in places][:_MAX_READ_FACTS]}
        return whole, ranked

    def _weigh(self, turn: str, fact: Fact, cosine: float, nearest: float) -> Evidence:
        asked = content_words(turn)[:_MAX_ASKED_WORDS]
        told = content_words(f"{fact.question} {fact.text}")[:_MAX_TOLD_WORDS]
        shared = set(map(stem, asked)) & set(map(stem, told))
        unmet, news = ([word for word in words if stem(word) not in shared] for words in (asked, told))
        similarity = float(self._cosines(unmet, news).amax(1).mean()) if unmet and news else float(not unmet)
        signs = (not has_answer_type(turn[:_MAX_TEXT_CHARACTERS], fact), bool(shared), bool(shared) and not unmet)
        return Evidence(cosine, nearest - cosine, *signs, similarity, asks_yes_or_no(turn), is_denial(fact.text))

    def candidates(self, turn: str, ranked: Sequence[tuple[float, Fact]]) -> list[tuple[Evidence, Fact]]:
        return [(self._weigh(turn, fact, cosine, ranked[0][0]), fact) for cosine, fact in ranked[:_CANDIDATES]]

    def match(self, turn: str, persona: Persona, strict: bool = False) -> FactMatch:
        """`strict` asks for more evidence, for a bot that would rather decline than answer beside the point."""
        read, ranked = self.nearest(turn, persona)
        cosine, chatter = ranked[0][0] if ranked else 0.0, float(self._cosines([turn], SMALL_TALK).max())
        asks = asks_something(turn) or (is_keywords(turn) and cosine > _MIN_KEYWORD_COSINE)
        if not asks or chatter >= max(_MIN_SMALL_TALK_COSINE, cosine + _SMALL_TALK_MARGIN):
            return FactMatch(read, cosine, None, False)
        scored = [(_BIAS + sum(map(mul, _WEIGHTS, each)), fact) for each, fact in self.candidates(turn, ranked)]
        logit, fact = max(scored, key=lambda pair: pair[0], default=(0.0, None))
        return FactMatch(read, cosine, fact if logit > (_MIN_STRICT_LOGIT if strict else _MIN_LOGIT) else None, True)


@lru_cache(maxsize=2)
def fact_matcher(name: str) -> FactMatcher:
    return FactMatcher(name)
