"""Text handling for entities."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from ...configuration.synonyms import Synonyms, tidy_synonyms, value_for, with_own_values
from ...tokenization.units import is_symbol, units_in
from ...tokenization.windows import Turn, Window
from ..answers import Answer, FoundEntity
from ..backend import Arrays, log_softmax
from ..tagging import CAPITALIZED, FEATURE_TYPES, OUTSIDE, TAGS, best_spans, tags_of, with_marginals
from ..values.finding import find_values
from .base import Beliefs, Options, Processor

_INNER_WORD = re.compile(r"(?<=[\w,] )[^\W\d_]{2}")  # the start of one that opens no sentence


class UnitScores(NamedTuple):
    spans: np.ndarray  # [units, 2]: each one's start and end in the text
    logits: np.ndarray  # [units, tags + kinds]


def tagged_turns(rows: Sequence[Window]) -> Iterator[tuple[int, int, Turn]]:
    """Yield each answered turn, after its row and the column of its marker."""
    for number, row in enumerate(rows):
        column = 1
        for turn in row.turns:
            if turn.index in row.answered:
                yield number, column, turn
            column += len(turn.ids)


def join_chunks(chunks: Sequence[UnitScores]) -> UnitScores:
    """Score each unit once. Where two chunks overlap, each gives the half that lies farther from its own edge."""
    chunks = [chunk for chunk in chunks if len(chunk.spans)] or chunks[:1]
    cuts = [0, *((left.spans[-1, 1] + right.spans[0, 0]) / 2 for left, right in pairwise(chunks)), np.inf]
    kept = [
        (start <= chunk.spans.mean(1)) & (chunk.spans.mean(1) < end)
        for chunk, (start, end) in zip(chunks, pairwise(cuts), strict=True)
    ]
    return UnitScores(*(np.concatenate(parts)[np.concatenate(kept)] for parts in zip(*chunks, strict=True)))


def value_features(turn: Turn) -> np.ndarray:
    """Number each unit by the type of value that it looks to be a part of and its tag there, or as `CAPITALIZED`."""
    units = units_in(turn)
    features, (begin, stop) = np.zeros(len(units), np.int64), (units[0, 0], units[-1, 1]) if len(units) else (0, 0)
    if not turn.text.istitle():
        capitals = {found.start() for found in _INNER_WORD.finditer(turn.text, begin, stop) if found[0].istitle()}
        features[[start in capitals for start in units[:, 0].tolist()]] = CAPITALIZED
    for start, end, name in find_values(turn.text[begin:stop], frozenset(FEATURE_TYPES)):
        if count := (own := (units[:, 0] >= begin + start) & (units[:, 1] <= begin + end)).sum():
            features[own] = (TAGS - 1) * FEATURE_TYPES.index(name) + np.array(tags_of(count))
    return features


class EntitiesProcessor(Processor[UnitScores]):
    name = "entities"
    splits_words = reads_requested_slots = reads_whole_turns = True
    _synonyms: tuple[Synonyms | None, Synonyms] = (None, {})  # the config's, and those with their own values

    @property
    def synonyms(self) -> Synonyms:
        if (known := self._synonyms)[0] is not self.config.synonyms:
            self._synonyms = known = self.config.synonyms, with_own_values(self.config.synonyms or {})
        return known[1]

    def kind_and_role(self, label: str) -> list[str]:
        return (self.config.roles or {}).get(label, [label])

    @property
    def kinds(self) -> set[str]:
        return {self.kind_and_role(label)[0] for label in self.config.labels or ()}

    def encode(self, rows: Sequence[Window], options: Options) -> Arrays:
        units = []
        for row, column, turn in tagged_turns(rows):
            own = units_in(turn)[:, 1:] + (0, column, column, 0)
            own[:, 0] = row
            units.append(np.column_stack([own, value_features(turn)]) if self.config.value_features else own)
        return super().encode(rows, options) | {"units": np.concatenate(units)}

    def decode(self, outputs: Arrays, rows: Sequence[Window], options: Options) -> list[UnitScores]:
        spans = [units_in(turn)[:, :2] for row in rows for turn in row.answered_turns]
        ends = zip(spans, accumulate(map(len, spans)), strict=True)
        return [UnitScores(own, outputs["logits"][end - len(own) : end]) for own, end in ends]

    def answer(self, turn: Turn, results: Sequence[UnitScores], beliefs: Beliefs, options: Options) -> Answer:
        (spans, logits), names, found = results[0] if len(results) == 1 else join_chunks(results), self.labels, []
        tags, kinds = log_softmax(logits[:, :TAGS]), log_softmax(logits[:, TAGS:])
        if not self.config.symbols_in_entities and any(map(is_symbol, set(turn.text))):
            tags[np.array([is_symbol(turn.text[start]) for start in spans[:, 0]], bool), OUTSIDE + 1 :] = -np.inf
        tagged, least = best_spans(tags, kinds), self.config.min_span_probability
        if least is not None:
            tagged = [each for each in with_marginals(tagged, tags, kinds) if each.score >= least]
        for first, last, number, score in tagged:
            start, end = int(spans[first, 0]), int(spans[last, 1])
            kind, *role = self.kind_and_role(names[number])
            value = value_for(self.synonyms, kind, turn.text[start:end])
            found.append(FoundEntity(entity=kind, start=start, end=end, value=value, score=score))
            found[-1] |= {"role": role[0]} if role else {}
        return {"entities": found}

    def empty_answer(self, options: Options) -> Answer:
        return {"entities": []}

    def add_synonyms(self, synonyms: Mapping[str, Mapping[str, str]]) -> None:
        self.config.synonyms = tidy_synonyms(self.config.synonyms, synonyms)
