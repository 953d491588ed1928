"""Character cards, versions 1 to 3, as role-play front ends save them in JSON."""

import re
from collections.abc import Iterator
from functools import partial

from ...dialogue import Dialogue, Message
from ..io.files import DataFile, Drafts
from ..io.nodes import Node

LAYOUTS = ("spec data/name", "name description first_mes", "name personality mes_example")
_CHARACTER, _USER = r"(?i:\{\{char\}\}|<bot>|<char>)", r"(?i:\{\{user\}\}|<user>)"


def _fields(file: DataFile) -> Node:
    card = Node(file.document)
    return card["data"] if card.get("spec") else card


def _filled(text: str, card: Node) -> str:
    return re.sub(_USER, "the user", re.sub(_CHARACTER, lambda _: card["name"].text, text)).strip()


def persona(file: DataFile) -> dict[str, list[str]]:
    """The character's name, and a fact for each sentence about it and for each entry of its book."""
    card = _fields(file)
    about = "\n".join(card.get(key, "").text for key in ("description", "personality", "scenario"))
    entries = card.get("character_book", {}).get("entries", [])
    facts = re.split(r"(?<=[.!?])(?<!\b[MD]r\.)(?<!\bMrs\.)(?<!\bSt\.)\s+|\n", about)
    facts += (each["content"].text for each in entries if each.get("enabled", True))
    return {"name": [card["name"].text], "facts": [_filled(each, card) for each in facts if each.strip()]}


def _messages(example: str, card: Node) -> Iterator[Message]:
    parts = re.split(rf"(?m)^\s*(?:({_USER})|{_CHARACTER}|{re.escape(card['name'].text)}) *:", example)
    for user, text in zip(parts[1::2], parts[2::2], strict=True):
        yield {"role": "user" if user else "assistant", "content": _filled(text, card)}


def read(file: DataFile) -> Drafts:
    def convert(example: str) -> Dialogue:
        return {"personas": {"assistant": persona(file)}, "messages": list(_messages(example, card))}

    card = _fields(file)
    for number, example in enumerate(filter(str.strip, re.split("(?i)<start>", card.get("mes_example", "").text)), 1):
        if any(_messages(example, card)):
            yield f"example {number}", partial(convert, example)
        else:
            file.skip("examples without speakers", f"example {number}")
