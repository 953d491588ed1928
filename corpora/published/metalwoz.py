"""MetaLWOZ: JSON Lines in `dialogues/*.txt`. Turns are bare strings that alternate, and the bot opens."""

from ...dialogue import Dialogue
from ..io.nodes import Node
from .layouts import alternating, each_value, having


def _convert(dialogue: Node) -> Dialogue:
    return {"id": dialogue["id"].value, "messages": alternating(dialogue["turns"].texts(), ("assistant", "user"))}


detect, read = having("id", "bot_id", "task_id", "turns"), each_value(_convert)
