"""What a known model covers of some texts, and which of the others are the most useful to label."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...errors import UsageError
from ...inference.pipeline import BasePipeline, TaskPipeline
from .requests import READ_CHARACTERS

_SURE = 0.8  # the least score of an answer that counts as covered
_AGREEING_SHARE = 0.6  # of a group's texts, for the intent that they get to be the group's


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


def by_usefulness(verdicts: Sequence[Verdict], uses: np.ndarray, groups: np.ndarray, fit: np.ndarray) -> np.ndarray:
    """Order texts so that each group's share of the first rows is its share of what the model gets wrong.

    In a group, typical texts that the model is unsure of come first. A text outside the groups stands for itself.
    """
    doubt = 1 - np.array([each.score for each in verdicts])
    worth = doubt * uses / 2
    for number in range(groups.max() + 1):
        own = np.flatnonzero(groups == number)
        own = own[np.argsort(-doubt[own] * fit[own].clip(0.05) * np.sqrt(uses[own]), kind="stable")]
        worth[own] = (doubt[own] ** 2 * uses[own]).sum() / np.arange(1, len(own) + 1)
    return np.argsort(-worth, kind="stable")
