"""Slots, their values, and when two spellings are one value."""

from collections.abc import Mapping

from ..dialogue import DIRECTION_MARKS, Json, visible_text, whole_text
from ..errors import UsageError

NONE, DONTCARE = "none", "dontcare"

_SQUEEZED = str.maketrans("", "", " \t\n\r\u00a0'’" + DIRECTION_MARKS)
_NUMBERS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
_SAME = {word: str(number) for number, word in enumerate(_NUMBERS)} | {
    "": NONE,
    "notmentioned": NONE,
    "donotcare": DONTCARE,
    "doesnotcare": DONTCARE,
}


def spelling(text: str) -> str:
    """Normalize a text: drop letter case, spaces, apostrophes and an hour's leading zero."""
    key = text.casefold().translate(_SQUEEZED)
    return key[1:] if key[:1] == "0" and key[2:3] == ":" else _SAME.get(key, key)


def value_key(value: str) -> str:
    """Return the `spelling` by which a value is found in text, which leaves out a leading "the"."""
    return spelling(value[4:] if value[:4].lower() == "the " else value)


def alternatives(value: Json) -> list[str]:
    """Return the values that a label accepts: `a|b` or a list accepts either, and an unset slot has none."""
    if isinstance(value, Mapping):
        raise UsageError(f'A slot\'s value must be text, not {value!r}. Flatten it, as in {{"hotel-area": "north"}}.')
    if isinstance(value, list | tuple):
        return [each for item in value for each in alternatives(item)]
    if value is None or value != value:  # pandas gives NaN for an empty cell
        return []
    text = str(value).lower() if isinstance(value, bool) else whole_text(str(value), "A slot's value ")
    parts = (part.strip() for part in visible_text(text).split("|"))
    return [DONTCARE if value_key(part) == DONTCARE else part for part in parts if value_key(part) != NONE]


def tidy_ontology(*ontologies: Mapping[str, Json]) -> dict[str, list[str]]:
    """Join ontologies: slots sorted, and each value once, in the place and spelling that it first has."""
    joined: dict[str, dict[str, str]] = {}
    for ontology in ontologies:
        if not isinstance(ontology, Mapping):
            raise UsageError(f'An ontology maps slots to values, as in {{"area": ["north"]}}, not {ontology!r}.')
        for slot, values in ontology.items():
            known = joined.setdefault(whole_text(str(slot), "A slot's name "), {})
            for value in alternatives(values):
                if value != DONTCARE:
                    known.setdefault(value_key(value), value)
    return {slot: list(joined[slot].values()) for slot in sorted(joined)}


class Ontology:
    """Numbers a tidy ontology. Each slot's values 0 and 1 are `none` and `dontcare`."""

    def __init__(self, ontology: Mapping[str, list[str]]) -> None:
        self.slots = list(ontology)
        self.values = [[NONE, DONTCARE, *values] for values in ontology.values()]
        self.indices = [{value_key(value): index for index, value in enumerate(values)} for values in self.values]
        self.sizes = [len(values) for values in self.values]

    def index(self, slot: int, value: Json) -> int | None:
        """Return the index of the first value that a label accepts, or None if the slot has none of them."""
        found = (self.indices[slot].get(value_key(each)) for each in alternatives(value) or [NONE])
        return next((index for index in found if index is not None), None)
