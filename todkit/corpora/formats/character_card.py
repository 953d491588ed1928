"""Character cards, versions 1 to 3, as role-play front ends save them in JSON."""

import re
from functools import partial

from ...dialogue import Dialogue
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


def read(file: DataFile) -> Drafts:
    def convert(turns: list[str]) -> Dialogue:
        messages = [
            {"role": "user" if user else "assistant", "content": _filled(text, card)}
            for user, text in zip(turns[::2], turns[1::2], strict=True)
        ]
        return {"personas": {"assistant": persona(file)}, "messages": messages}

    card = _fields(file)
    speaker = rf"(?m)^\s*(?:({_USER}|You|User)|{_CHARACTER}|{re.escape(card['name'].text.strip())}) *[:\uff1a]"
    if greetings := list(filter(None, [card.get("first_mes"), *card.get("alternate_greetings", [])])):
        file.skip("greetings", "first_mes", len(greetings))
    for number, example in enumerate(filter(str.strip, re.split("(?i)<start>", card.get("mes_example", "").text)), 1):
        opening, *turns = re.split(speaker, example)
        if opening.strip():
            file.skip("passages without a speaker", f"example {number}")
        if turns:
            yield f"example {number}", partial(convert, turns)
