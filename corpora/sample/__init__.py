"""Small model-written corpora, so that every training command runs with no data."""

from .task import task_dialogues

__all__ = ["task_dialogues"]
