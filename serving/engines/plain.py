"""Models that keep nothing between requests: embeddings, and any in 8-bit integers."""

from collections.abc import Sequence
from typing import cast

from transformers import PreTrainedModel

from .engine import Engine, Plan, Question, Result


def is_int8(model: PreTrainedModel) -> bool:
    """Such a model rounds by the largest value in its batch, so one request would sway another's answer."""
    return hasattr(model.base_model, "is_int8")


class PlainEngine(Engine[Plan]):
    def plan(self, question: Question) -> Plan:
        max_length = cast(int | None, question.options.get("max_length"))
        return Plan(question, len(self.tokenizer.dialogue_ids(question.dialogue, max_length)))

    def answer(self, plans: Sequence[Plan]) -> list[Result]:
        dialogues, options = [plan.question.dialogue for plan in plans], plans[0].question.options
        if len(plans) == 1 or is_int8(self.model):
            return [Result(self.pipe(dialogue, **options)) for dialogue in dialogues]
        return [Result(answer) for answer in self.pipe(iter(dialogues), batch_size=len(plans), **options)]
