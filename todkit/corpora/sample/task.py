"""Labelled task-oriented dialogues, assembled by a seeded generator from model-written templates.

``domains.json`` holds each domain's slots and its own wording, and ``moves.json`` the wording that domains share.
A slot's ``phrases`` follow any of its domain's ``things`` in slot order ("a taxi", "to the zoo", "at 9:15"), which
keeps every combination grammatical. All businesses and towns are invented.
"""

import json
import random
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from ...dialogue import Entity, Message, Record
from ..io.nodes import Node

T = TypeVar("T")

SEED = 0
SPLIT_SIZES = {"train": 400, "dev": 100, "test": 100}
MAX_MESSAGES = 14
DONTCARE = "dontcare"


class _Dice(random.Random):
    """Draws built on ``random()`` alone, the one method whose sequence Python keeps from version to version."""

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def one(self, options: Sequence[T]) -> T:
        return options[int(self.random() * len(options))]

    def some(self, options: Sequence[T], count: int) -> list[T]:
        """Up to ``count`` different options, in random order."""
        return sorted(options, key=lambda _: self.random())[:count]


class _Dialogue:
    """One conversation, written to ``messages`` on construction, that books something in each of ``domains``."""

    def __init__(self, dice: _Dice, moves: Node, domains: list[Node]) -> None:
        self.dice, self.moves = dice, moves
        self.messages: list[Message] = []
        self.values: dict[str, dict[str, str]] = {domain["name"].text: {} for domain in domains}
        self.heard = ""  # the values in the user's last turn, as a phrase for the assistant to echo
        if dice.chance(0.2):
            self.assistant(["greet"], self.fill(dice.one(moves["greet"].texts())))
        for domain in domains:
            self.chosen: dict[str, str] = {}  # the slot of each value so far
            self.domain, self.slots = domain, dict(domain["slots"].items())
            self.known = self.values[domain["name"].text]
            self.open("open" if domain is domains[0] else "open_next")
            while missing := [slot for slot in self.slots if slot not in self.known]:
                self.request(missing)
            self.offer()
            goes_on = domain is not domains[-1] or dice.chance(0.6)
            self.book(goes_on)
        if goes_on:
            self.user("goodbye", self.say("goodbye"))
            self.assistant(["bye"], self.say("farewell"))

    def user(self, intent: str, text: str) -> None:
        state = {f"{name}-{slot}": value for name, known in self.values.items() for slot, value in known.items()}
        self.messages.append(
            {"role": "user", "content": text, "intent": intent, "entities": self.entities(text), "state": state}
        )

    def entities(self, text: str) -> list[Entity]:
        """Where the text has a value that was chosen in this domain, with its slot as the kind."""
        chosen = "|".join(map(re.escape, sorted(self.chosen, key=len, reverse=True)))
        found = re.finditer(rf"(?<![\w:])(?:{chosen})(?![\w:])", text, re.IGNORECASE) if chosen else ()
        return [
            Entity(entity=self.chosen[each[0].lower()], start=each.start(), end=each.end(), value=each[0])
            for each in found
        ]

    def assistant(self, acts: list[str], *sentences: str) -> None:
        self.messages.append({"role": "assistant", "content": " ".join(sentences), "acts": acts})

    @staticmethod
    def fill(template: str, **fields: str) -> str:
        return re.sub(r"(?:^|[.?!] )[a-z]", lambda start: start[0].upper(), template.format(**fields))

    def say(self, move: str, source: Node | None = None, **fields: str) -> str:
        """One wording of ``move``, from ``source`` or else from the shared and the domain's own wordings."""
        sources = [source] if source else [self.moves, self.domain]
        templates = [template for each in sources for template in each.get(move, []).texts()]
        thing = self.dice.one(self.domain["things"].texts())
        return self.fill(self.dice.one(templates), thing=thing, noun=self.domain["noun"].text, **fields)

    def describe(self, slots: Sequence[str]) -> str:
        return " ".join(
            self.dice.one(slot["phrases"].texts()).format(value=self.known[name])
            for name, slot in self.slots.items()
            if name in slots
        )

    def settled(self) -> list[str]:
        return [slot for slot, value in self.known.items() if value != DONTCARE]

    def choose(self, slots: Sequence[str]) -> str:
        """Give each slot a new value and describe them. No value repeats, so no trip ends where it starts."""
        for slot in slots:
            unused = [value for value in self.slots[slot]["values"].texts() if value not in self.known.values()]
            self.known[slot] = self.dice.one(unused)
            self.chosen[self.known[slot].lower()] = slot
        return self.describe(slots)

    def open(self, move: str) -> None:
        count = self.dice.one([0, 1, 1, 2, 2, 3, 4])
        self.heard = self.choose(self.dice.some(list(self.slots), count))
        self.user(self.domain["intent"].text, self.say(move if count else f"{move}_bare", details=self.heard))

    def request(self, missing: list[str]) -> None:
        name, *others = self.dice.some(missing, 2)
        slot = self.slots[name]
        if self.heard and self.dice.chance(0.85):
            self.assistant(["confirm", "request"], self.say("echo", details=self.heard), self.say("ask", slot))
        else:
            self.assistant(["request"], self.say("ask", slot))
        if self.dice.chance(0.07):
            aside = self.dice.one(list(self.moves["asides"]))
            self.user("oos", self.say("user", aside))
            self.assistant(
                ["decline", "request"], self.say("decline", topic=aside["topic"].text), self.say("ask", slot)
            )
        if slot.get("optional") and self.dice.chance(0.2):
            self.known[name], self.heard = DONTCARE, ""
            self.user("no_preference", self.say("dontcare", topic=slot["topic"].text))
        elif others and self.dice.chance(0.45):
            self.heard = self.choose([name, *others])
            self.user("inform", self.say("answer_two", details=self.heard))
        else:
            self.heard = self.choose([name])
            source = slot if self.dice.chance(0.6) else None
            self.user("inform", self.say("answer", source, value=self.known[name], details=self.heard))

    def offer(self) -> None:
        self.provider, other = self.dice.some(self.domain["providers"].texts(), 2)
        negotiable = [slot for slot in self.settled() if self.slots[slot].get("optional")]
        if negotiable and self.dice.chance(0.2):
            slot = self.dice.one(negotiable)
            refusal = self.say("nooffer", details=self.describe([slot]), topic=self.slots[slot]["topic"].text)
            self.assistant(["nooffer", "request"], refusal)
            self.user("change_request", self.say("relax", details=self.choose([slot])))
        self.assistant(["offer"], self.recap("offer"))
        if self.dice.chance(0.15):
            self.user("ask_alternative", self.recap("reject"))
            self.provider = other
            self.assistant(["offer"], self.recap("offer_other"))
        if self.dice.chance(0.4):
            question = self.dice.one(list(self.domain["questions"]))
            self.user(question["intent"].text, self.say("user", question, provider=self.provider))
            value = self.dice.one(question["values"].texts())
            self.assistant(["inform"], self.say("assistant", question, provider=self.provider, value=value))

    def book(self, goes_on: bool) -> None:
        if self.dice.chance(0.2):
            slot = self.dice.one(self.settled())
            old = self.describe([slot])
            new = self.choose([slot])
            self.user("change_request", self.say("change", details=new, old=old, topic=self.slots[slot]["topic"].text))
            self.assistant(["confirm"], self.say("confirm", details=new, provider=self.provider))
            self.user("affirm", self.say("affirm"))
        else:
            self.user("accept_offer", self.recap("accept"))
        if goes_on and self.dice.chance(0.6):
            self.assistant(["book", "reqmore"], self.recap("book"), self.say("reqmore"))
        else:
            self.assistant(["book"], self.recap("book"))

    def recap(self, move: str) -> str:
        """A wording of ``move`` that may name the provider and repeat one or two of the user's values."""
        details = self.describe(self.dice.some(self.settled(), self.dice.one([1, 2])))
        return self.say(move, provider=self.provider, details=details)


def _load(name: str) -> Node:
    return Node(json.loads(Path(__file__).with_name(name).read_text(encoding="utf-8")))


def task_dialogues(with_entities: bool = False) -> list[Record]:
    """Return 600 different records (400 train, 100 dev, 100 test), the same on every call.

    User messages carry ``intent``, ``state`` and perhaps ``entities``, and assistant messages ``acts``. The splits
    share their templates, so a score on them shows that training works, and says nothing about real conversations.
    """
    dice, moves, domains = _Dice(SEED), _load("moves.json"), list(_load("domains.json"))
    splits = [split for split, size in SPLIT_SIZES.items() for _ in range(size)]
    records: list[Record] = []
    seen: set[tuple[str, ...]] = set()
    while len(records) < len(splits):
        # The position fixes the number of domains, or dropping long dialogues would make pairs rare.
        count = 2 if len(records) % 5 == 4 else 1
        messages = _Dialogue(dice, moves, dice.some(domains, count)).messages
        for message in () if with_entities else messages:
            message.pop("entities", None)
        text = tuple(message["content"] for message in messages)
        if len(messages) <= MAX_MESSAGES and text not in seen:
            seen.add(text)
            name, split = f"sample-{len(records) + 1:04d}", splits[len(records)]
            records.append({"id": name, "split": split, "personas": None, "messages": messages})
    return records
