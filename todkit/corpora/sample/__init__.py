"""Small model-written corpora, so that every training command runs with no data."""

from .persona import persona_dialogues
from .task import task_dialogues

__all__ = ["persona_dialogues", "task_dialogues"]
