"""Match a turn to a persona's facts, with a sentence encoder that is no part of the checkpoint."""

from collections.abc import Sequence
from functools import lru_cache
from threading import Lock
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize
from transformers import AutoModel, AutoTokenizer

from ..tokenization.facts import SMALL_TALK, Fact, asks_something, content_words, facts_of, has_answer_type, stem
from ..tokenization.personas import FACTS, Persona, as_persona

DEFAULT_FACT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_MAX_READ_FACTS = 8
_MAX_TEXT_TOKENS, _EMBEDDING_BATCH_SIZE, _KEPT_VECTORS = 128, 32, 20_000
# These suit the default encoder, and were chosen on the dev half of benchmarks/persona/fact_questions.yaml.
_MIN_COSINE, _MIN_MATCH, _MIN_SMALL_TALK_COSINE = 0.2, 0.5, 0.42
_COVERAGE_WEIGHT, _SMALL_TALK_MARGIN, _SUBJECT_MARGIN = 0.5, 0.1, 0.1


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

    def _coverage(self, turn: str, fact: Fact) -> float:
        """Return how near the fact comes to each of the turn's words. A question on the same subject leaves one out."""
        asked, told = content_words(turn)[:32], content_words(f"{fact.question} {fact.text}")[:128]
        if not asked or not told:
            return 0.5
        is_said = torch.tensor([stem(word) in map(stem, told) for word in asked])
        return float(self._cosines(asked, told).amax(1).masked_fill(is_said, 1).mean())

    def match(self, turn: str, persona: Persona) -> FactMatch:
        read, ranked = self.nearest(turn, persona)
        cosine, chatter = ranked[0][0] if ranked else 0.0, float(self._cosines([turn], SMALL_TALK).max())
        is_question = asks_something(turn) and chatter < max(_MIN_SMALL_TALK_COSINE, cosine + _SMALL_TALK_MARGIN)
        least = max(_MIN_COSINE, cosine - _SUBJECT_MARGIN)  # a fact that is further off is about something else
        near = [(own, fact) for own, fact in ranked[:3] if own > least and has_answer_type(turn, fact)]
        scored = [(own + _COVERAGE_WEIGHT * self._coverage(turn, fact), fact) for own, fact in near]
        score, fact = max(scored, key=lambda pair: pair[0], default=(0.0, None))
        return FactMatch(read, cosine, fact if is_question and score > _MIN_MATCH else None, is_question)


@lru_cache(maxsize=2)
def fact_matcher(name: str) -> FactMatcher:
    return FactMatcher(name)
