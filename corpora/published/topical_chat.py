"""Topical-Chat: one JSON object that maps ids to conversations."""

from functools import partial

from ...dialogue import Dialogue
from ..io.files import DataFile, Drafts
from ..io.nodes import Node
from .layouts import entries, having, roles_of_equals, said

detect = having("*/content/[]/message", "*/content/[]/agent")


def read(file: DataFile) -> Drafts:
    for identifier, conversation in entries(file, "Topical-Chat is one JSON object that maps ids to conversations"):
        yield f"conversation {identifier}", partial(_convert, identifier, conversation)


def _convert(identifier: str, conversation: Node) -> Dialogue:
    turns = conversation["content"]
    roles = roles_of_equals([turn["agent"].text for turn in turns])
    return {"id": identifier, "messages": [said(roles[turn["agent"].text], turn["message"]) for turn in turns]}
