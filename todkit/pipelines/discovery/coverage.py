"""What a known model covers of some texts, and which of the others are the most useful to label."""

from collections import Counter
from collections.abc import Sequence
from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from ...errors import UsageError
from ...inference.pipeline import BasePipeline, TaskPipeline
from .requests import READ_CHARACTERS

_SURE = 0.8  # the least score of an answer that counts as covered
_AGREEING_SHARE = 0.6  # of a group's texts, for the intent that they get to be the group's
_UNRELATED_COSINE = 0.4  # below which one text teaches nothing about another; chosen on HWU64
_MOST_COMPARED = 5000


class Verdict(NamedTuple):
    said: str  # the model's answer
    score: float  # of the nearest intent that is in scope
    is_refused: bool

    @property
    def is_covered(self) -> bool:
        return not self.is_refused and self.score >= _SURE


def judge(known: BasePipeline, texts: Sequence[str]) -> dict[str, Verdict]:
    if not isinstance(known, TaskPipeline) or "intent" not in known.predictor.processors:
        raise UsageError(f"{known.model.name_or_path} names no intents, so it cannot tell which texts it covers.")
    oos, verdicts = known.predictor.processors["intent"].config.oos_label, {}
    for text, answer in zip(
        texts, known([text[:READ_CHARACTERS] for text in texts], top_k=2, batch_size=64), strict=True
    ):
        score = next((each["score"] for each in answer["ranking"] if each["intent"] != oos), 0.0)
        verdicts[text] = Verdict(str(answer["intent"]), score, answer["intent"] == oos)
    return verdicts


def existing_intent(verdicts: Sequence[Verdict]) -> str | None:
    """Return the intent that the model gives most of a group's texts. Without one, the group is something new."""
    counts = Counter(each.said for each in verdicts if not each.is_refused)
    return next((name for name, count in counts.most_common(1) if count >= _AGREEING_SHARE * len(verdicts)), None)


def by_usefulness(verdicts: Sequence[Verdict], uses: np.ndarray, vectors: np.ndarray) -> list[int]:
    """Order texts so that each stands for the most doubted ones that no earlier text stands for.

    This is greedy facility location. A text's gain can only fall, so it is computed again only when it is on top.
    """
    doubts = (uses * [1 - each.score for each in verdicts]).astype(vectors.dtype)
    pool, rest = np.split(np.argsort(-doubts, kind="stable"), [_MOST_COMPARED])
    cosines, nearest = vectors[pool] @ vectors[pool].T, np.full(len(pool), _UNRELATED_COSINE, vectors.dtype)
    heap, order = [(-np.inf, place) for place in range(len(pool))], []
    while heap:
        _, place = heappop(heap)
        entry = -float(np.maximum(cosines[place] - nearest, 0) @ doubts[pool]), place
        if heap and heap[0] < entry:
            heappush(heap, entry)
        else:
            order.append(int(pool[place]))
            nearest = np.maximum(nearest, cosines[place])
    return order + rest.tolist()
