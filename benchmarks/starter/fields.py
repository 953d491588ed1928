"""Draw made-up slots, from the model-written ones in slots.yaml and categories.txt, and from random words."""

import re
import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import yaml

PARTS = yaml.safe_load(Path(__file__).with_name("slots.yaml").read_text(encoding="utf-8"))
_LINES = Path(__file__).with_name("categories.txt").read_text(encoding="utf-8").splitlines()
CATEGORIES = [(nouns, own.split(", ")) for nouns, _, own in (line.partition(": ") for line in _LINES if line[0] != "#")]
_NOUNS = [each[0] for each in (*CATEGORIES, *PARTS["choices"], *PARTS["texts"])]
_CHARACTERS = {"#": string.digits, "%": string.digits[1:], "?": string.ascii_uppercase}
_NUMBERS = ["0|zero|no", "1|one", "2|two", "3|three", "4|four", "5|five", "6|six", "7|seven", "8|eight"]
_SHARES = {"features": 3, "qualities": 1.5, "counts": 1.2, "choices": 2.5, "categories": 5, "codenames": 2.5, "any": 1}
_RANDOM_NOUN_SHARE = 0.3  # such a slot cannot be learnt by heart: the model has to look for the slot's own words


@dataclass(frozen=True)
class Field:
    """A made-up slot. `type` chooses its sentences: feature, quality, count or value."""

    type: str
    nouns: str
    phrase: str = ""
    values: Sequence[str] = ()  # of a closed slot, each with other words for it
    patterns: Sequence[str] = ()  # of an open slot's values
    is_telling: bool = False  # a value shows by itself that it is this slot's

    @property
    def is_boolean(self) -> bool:
        return self.type in ("feature", "quality")


class Fields:
    """Draws slots and their values. `pools` has values from the corpora for each kind, such as `place`."""

    def __init__(self, random: Random, pools: Mapping[str, list[str]]) -> None:
        self.random, self.pools = random, pools

    def pick(self, ways: str) -> str:
        return self.random.choice(ways.split("|"))

    def fill(self, pattern: str) -> str:
        """Return a value that fits a pattern."""
        pattern = re.sub("[#%?]", lambda found: self.random.choice(_CHARACTERS[found[0]]), pattern)
        return re.sub(r"{(\w+)}", lambda found: self.value_of(found[1]), pattern)

    def value_of(self, kind: str) -> str:
        if kind in self.pools and (kind not in PARTS["kinds"] or self.random.random() < 0.4):
            return self.random.choice(self.pools[kind])
        return self.fill(self.random.choice(PARTS["kinds"][kind]))

    def draw_value(self, field: Field) -> tuple[str, str]:
        """Return a value, and the words in which the user says it."""
        if field.patterns:
            return (value := self.fill(self.random.choice(field.patterns))), value
        ways = self.random.choice(field.values)
        return ways.partition("|")[0], self.pick(ways)

    def _draw_other(self) -> Field:
        random, kind = self.random, self.random.choices(list(_SHARES), list(_SHARES.values()))[0]
        word = self.value_of("word") * (random.random() < _RANDOM_NOUN_SHARE)
        if kind == "choices":
            nouns, phrase, values = random.choice(PARTS[kind])
            return Field("value", nouns, phrase, values, is_telling=True)
        if kind == "categories":
            nouns, values = random.choice(CATEGORIES)
            if random.random() < 0.6:
                return Field("value", nouns, patterns=values, is_telling=True)
            return Field("value", nouns, values=random.sample(values, random.randint(3, 5)), is_telling=True)
        if kind == "codenames":  # nothing but the list ties these values to the slot
            values = random.sample(self.pools["word"], random.randint(2, 5))
            return Field("value", word or random.choice(_NOUNS), values=values, is_telling=True)
        if kind == "any":
            pattern = random.choice(["{word}", "{word} {word}", "{title}", "{code}", "{number}"])
            return Field("value", self.value_of("word"), patterns=[pattern])
        nouns = word or random.choice(PARTS[kind])
        if kind == "counts":
            return Field("count", nouns, values=_NUMBERS[random.randint(0, 1) : random.randint(4, 9)])
        return Field("feature" if kind == "features" else "quality", nouns, values=["yes", "no"])

    def draw(self, texts: int, others: int) -> dict[str, Field]:
        """Draw that many open slots that are easy to confuse, and that many others."""
        start = self.random.randrange(len(PARTS["texts"]) - texts + 1)
        fields = [
            Field("value", nouns, phrase, patterns=[f"{{{kind}}}"] if isinstance(kind, str) else kind)
            for nouns, phrase, kind in PARTS["texts"][start : start + texts]
        ]
        fields += (self._draw_other() for _ in range(others))
        return {each.nouns.partition("|")[0]: each for each in fields}
