"""Text handling for dialogue acts."""

from collections.abc import Sequence

import numpy as np

from ...dialogue import Dialogue, exchange_ends
from ...tokenization.windows import Turn, Window
from ..answers import Answer
from ..backend import Arrays, sigmoid
from .base import Beliefs, Options, Processor


class ActsProcessor(Processor[np.ndarray]):
    name = "acts"

    @property
    def tagged_roles(self) -> list[str]:
        return self.config.tagged_roles or ["assistant"]

    def answered_turns(self, roles: Sequence[str]) -> list[int]:
        if self.config.next_acts:
            return exchange_ends(roles)
        return [index for index, role in enumerate(roles) if role in self.tagged_roles]

    def as_dialogue(self, dialogue: Dialogue) -> Dialogue:
        if isinstance(dialogue, str) and not self.config.next_acts:  # the turn to tag
            return [{"role": self.tagged_roles[0], "content": dialogue}]
        return dialogue

    def decode(self, outputs: Arrays, rows: Sequence[Window], options: Options) -> list[np.ndarray]:
        return list(outputs["logits"])

    def answer(self, turn: Turn, results: Sequence[np.ndarray], beliefs: Beliefs, options: Options) -> Answer:
        pairs = zip(self.labels, sigmoid(results[0]), strict=True)
        answer = Answer(acts=[act for act, probability in pairs if probability > self.config.act_threshold])
        return answer | {"raw": results[0]} if options.get("raw") else answer

    def empty_answer(self, options: Options) -> Answer:
        return {"acts": []}
