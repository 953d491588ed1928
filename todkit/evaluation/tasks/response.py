"""Evaluation of response selection."""

from collections.abc import Sequence

import numpy as np

from ...corpora.records import reply_positions
from ...dialogue import EXAMPLE, Record
from ...inference.backend import log_softmax
from ...inference.predictor import Predictor
from ..ranking import CANDIDATES, k_of_100
from ..reports.outcomes import Outcome, Review
from .base import Answered, Evaluator, label_set


def pair_vectors(rows: Sequence[Answered[str]], predictor: Predictor) -> tuple[np.ndarray, np.ndarray]:
    """Return the vectors of the contexts and of their replies. Equal replies are encoded once, and so tie exactly."""
    numbers = {text: number for number, text in enumerate(dict.fromkeys(row.target for row in rows))}
    replies = predictor.embed_texts(list(numbers), "assistant")
    return np.array([row.answer["raw"] for row in rows]), replies[[numbers[row.target] for row in rows]]


class ResponseEvaluator(Evaluator[str]):
    name, scores_turns_alone = "response", False
    needs, example = "an assistant turn that answers a user turn", EXAMPLE

    def find_targets(self, record: Record) -> dict[int, str]:
        return {turn - 1: record["messages"][turn]["content"] for turn in reply_positions(record["messages"])}

    def metrics(self, rows: Sequence[Answered[str]], predictor: Predictor) -> dict[str, float]:
        return k_of_100(*pair_vectors(rows, predictor))

    def review(self, rows: Sequence[Answered[str]], predictor: Predictor) -> Review:
        """Each context chooses among its own reply and 99 others, as in one of the draws that `1_of_100` averages."""
        (contexts, responses), outcomes = pair_vectors(rows, predictor), []
        order, size = np.random.default_rng(0).permutation(len(rows)), min(CANDIDATES, len(rows))
        temperature = self.config.temperature if self.config.similarity == "cosine" else 1
        for start in range(0, len(rows), size):
            replies = {rows[row].target: row for row in order.take(range(start, start + size), mode="wrap")}
            own, texts = order[start : start + size], list(replies)
            probabilities = np.exp(log_softmax(contexts[own] @ responses[list(replies.values())].T / temperature))
            for row, each in zip(own, probabilities, strict=True):
                dialogue, turn, _, true, _ = rows[row]
                said = label_set(texts[each.argmax()])
                outcomes.append(Outcome(dialogue, turn, label_set(true), said, float(each.max())))
        return Review("reply", sorted(outcomes, key=lambda each: (each.dialogue, each.turn)))
