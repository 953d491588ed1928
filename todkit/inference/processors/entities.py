"""Text handling for entities."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...configuration.synonyms import tidy_synonyms, value_for
from ...tokenization.units import is_symbol, units_in
from ...tokenization.windows import Turn, Window
from ..answers import Answer, FoundEntity
from ..backend import Arrays, log_softmax
from ..tagging import OUTSIDE, TAGS, best_spans
from .base import Beliefs, Options, Processor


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


class EntitiesProcessor(Processor[UnitScores]):
    name = "entities"
    splits_words = reads_requested_slots = reads_whole_turns = True

    def encode(self, rows: Sequence[Window], options: Options) -> Arrays:
        units = [
            np.pad(units_in(turn)[:, 2:], ((0, 0), (1, 0))) + [row, column, column, 0]  # noqa: RUF005
            for row, column, turn in tagged_turns(rows)
        ]
        return super().encode(rows, options) | {"units": np.concatenate(units)}

    def decode(self, outputs: Arrays, rows: Sequence[Window], options: Options) -> list[UnitScores]:
        spans = [units_in(turn)[:, :2] for row in rows for turn in row.answered_turns]
        return list(map(UnitScores, spans, np.split(outputs["logits"], np.cumsum([len(each) for each in spans]))))

    def answer(self, turn: Turn, results: Sequence[UnitScores], beliefs: Beliefs, options: Options) -> Answer:
        (spans, logits), names, found = results[0] if len(results) == 1 else join_chunks(results), self.labels, []
        tags, kinds = log_softmax(logits[:, :TAGS]), log_softmax(logits[:, TAGS:])
        if not self.config.symbols_in_entities:
            tags[np.array([is_symbol(turn.text[start]) for start in spans[:, 0]], bool), OUTSIDE + 1 :] = -np.inf
        for first, last, kind, score in best_spans(tags, kinds):
            start, end = int(spans[first, 0]), int(spans[last, 1])
            value = value_for(self.config.synonyms, names[kind], turn.text[start:end])
            found.append(FoundEntity(entity=names[kind], start=start, end=end, value=value, score=score))
        return {"entities": found}

    def empty_answer(self, options: Options) -> Answer:
        return {"entities": []}

    def add_synonyms(self, synonyms: Mapping[str, Mapping[str, str]]) -> None:
        self.config.synonyms = tidy_synonyms(self.config.synonyms, synonyms)
