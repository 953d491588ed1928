"""What the Persona tab shows after a turn."""

from collections.abc import Sequence
from typing import TypedDict

from ..dialogue import Message
from ..inference.pipeline import BasePipeline
from ..tokenization.personas import read_persona


class Reply(TypedDict):
    text: str
    alpha: float
    reason: str | None  # why α is not the visitor's choice


def reply_to(pipe: BasePipeline, messages: Sequence[Message], typed_persona: str, alpha: float | None) -> Reply:
    """Without an `alpha`, the model predicts one."""
    persona = read_persona(typed_persona)
    answer = pipe(messages, persona=persona, alpha=alpha)
    reason = "no persona" if not persona else "predicted" if alpha is None else None
    return {"text": answer["response"], "alpha": answer["alpha"], "reason": reason}
