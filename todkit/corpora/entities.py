"""Entities: the spans of a message's text that name a thing, such as a city."""

import json
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from operator import itemgetter
from typing import TypeGuard, cast

from ..dialogue import Entity, Message, visible_text
from ..errors import DataError
from .labels import normalize_label

EXAMPLE = '[{"entity": "city", "start": 12, "end": 18}]'
_offsets = itemgetter("start", "end")
_describe = "{entity!r} from {start} to {end}".format_map


def are_spans(value: object) -> TypeGuard[Sequence[Mapping[str, object]]]:
    """Whether `entities` is in our layout. Logs use the same key for much else, which a message keeps unchecked."""
    return isinstance(value, list) and all(
        isinstance(each, (dict, Mapping)) and "entity" in each and "start" in each and "end" in each for each in value
    )


def checked_entities(spans: Sequence[Mapping[str, object]], text: str) -> list[Entity]:
    """The entities in the order of the text, each with a value. Two may share a span, but may not overlap otherwise."""
    entities: list[Entity] = []
    for span in spans:
        if (entity := _checked(span, text)) not in entities:
            entities.append(entity)
    entities.sort(key=_offsets)
    for first, second in pairwise(entities):
        if second["start"] < first["end"] and _offsets(first) != _offsets(second):
            both = f"{_describe(first)} and {_describe(second)}"
            raise DataError(f"has entities that overlap: {both}. Shorten or remove one.")
    return entities


def entities_of(message: Message) -> list[Entity] | None:
    """The entities of a checked message, or None if it is not labelled. An empty list says that it has none."""
    if "entities" in message and not are_spans(message["entities"]):
        raise DataError(f'"entities" must be a list such as {EXAMPLE}, not {message.get("entities")!r:.80}.')
    return message.get("entities")


def count_fitting(spans: Sequence[Mapping[str, object]], text: str) -> int:
    """Count the signs that unchecked offsets belong to this text: those at the ends of words, and values that agree."""
    words = [word.span() for word in re.finditer(r"\w+|\S", text)]
    return sum(
        any(start == word[0] for word in words)
        + any(end == word[1] for word in words)
        + (text[start:end] == span.get("value"))
        for span in spans
        if isinstance(start := span["start"], int) and isinstance(end := span["end"], int)
    )


def _checked(span: Mapping[str, object], text: str) -> Entity:
    name, value = span["entity"], span.get("value")
    # pandas makes floats of whole numbers.
    start, end = (int(at) if isinstance(at, float) and at.is_integer() else at for at in (span["start"], span["end"]))
    if not (isinstance(name, str) and (name := normalize_label(name)) and type(start) is int and type(end) is int):
        raise DataError(f"needs a name and two whole numbers for each entity, as in {EXAMPLE}, not {span!r:.80}.")
    if not 0 <= start < end <= len(text):
        fault = "is empty" if start >= end else f"lies outside its text of {len(text)} characters"
        raise DataError(
            f"has an entity, {name!r} from {start} to {end}, that {fault}. "
            "Count characters from 0, with an emoji as one, and end after the last."
        )
    if not isinstance(value, str):
        value = text[start:end] if value is None else json.dumps(value, ensure_ascii=False, default=str)
    # Arrow fills the keys that only other entities have with None.
    others = {key: each for key, each in span.items() if each is not None and key not in Entity.__required_keys__}
    if "role" in others:
        others["role"] = normalize_label(str(others["role"]))
    return cast(Entity, {"entity": name, "start": start, "end": end, "value": visible_text(value), **others})
