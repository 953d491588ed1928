"""Ontologies: the slots of a dialogue state, and the values that each can take."""

import os
import re
from pathlib import Path

from ..dialogue import Json, slot_name
from ..errors import DataError
from .io.files import DataFile
from .io.nodes import Node, WrongShape
from .labels import normalize_label

_EXAMPLE = '{"area": ["north", "south"], "stars": [3, 4]}'
_MULTIWOZ_DOMAIN = re.compile("(attraction|bus|hospital|hotel|police|restaurant|taxi|train)-")
# The spellings of MultiWOZ 2.0 and 2.1 that differ from those of its reader.
_MULTIWOZ_SLOT = re.compile(r"semi-\w+|book[- ](day|people|stay|time)|price range|leave(At| at)|arrive(By| by)")


def read_ontology(path: str | os.PathLike[str]) -> dict[str, list[str]]:
    """Each slot's values, under the name that the slot has in the states of `load_dialogues`.

    The file is a JSON object of slots and lists of values, the ontology of MultiWOZ 2.0 or 2.1, WOZ, DSTC2 or CamRest,
    or the `schema.json` of SGD or MultiWOZ 2.2. In a schema, a slot that takes free text has no values.

    Raises:
        DataError: The file is missing, broken or in none of these layouts.
    """
    try:
        return _read(Path(path).expanduser())
    except DataError as error:
        raise DataError(f"{error} A valid ontology: {_EXAMPLE}") from None


def _read(path: Path) -> dict[str, list[str]]:
    if not path.is_file():
        raise DataError(f"{path}: no such file.")
    file = DataFile(path)
    values = [value for _, value in file.values()] if file.is_json else []
    if file.has("service_name slots"):
        slots = _schema_slots(path, values)
    elif len(values) != 1 or not isinstance(values[0], dict):
        raise DataError(f"{path} is not a JSON object of slots and their values.")
    elif isinstance(informable := values[0].get("informable"), dict):
        # WOZ lists what the user may ask for as if it were a slot.
        slots = [(slot, listed) for slot, listed in informable.items() if slot != "request"]
    elif all(_MULTIWOZ_DOMAIN.match(slot) for slot in values[0]):
        slots = [(_multiwoz_name(slot), listed) for slot, listed in values[0].items()]
    else:
        slots = list(values[0].items())
    if not slots:
        raise DataError(f"{path} names no slots.")
    ontology: dict[str, list[str]] = {}
    for slot, listed in slots:
        # Exact types, because true and false are integers too.
        if not isinstance(listed, list) or not all(type(value) in (str, int, float) for value in listed):
            raise DataError(f"{path}: the values of the slot {slot!r} must be a list of strings or numbers.")
        ontology.setdefault(normalize_label(slot), []).extend(map(str, listed))
    return ontology


def _multiwoz_name(key: str) -> str:
    domain, slot = key.split("-", 1)
    if not _MULTIWOZ_SLOT.fullmatch(slot):
        return key
    return f"{domain}-{re.sub('^semi-|[- ]', '', slot).lower()}"


def _schema_slots(path: Path, services: list[Json]) -> list[tuple[str, Json]]:
    slots = []
    for number, service in enumerate(map(Node, services), 1):
        try:
            # A state holds only what some intent takes. The other slots are results, such as a phone number.
            taken = []
            for intent in service["intents"]:
                for listed in (intent.get("required_slots", []), intent.get("optional_slots", [])):
                    taken += list(listed.fields) if isinstance(listed.value, dict) else listed.texts()
            slots += [
                (slot_name(service["service_name"].text, slot["name"].text), slot.get("possible_values", []).value)
                for slot in service["slots"]
                if slot["name"].text in taken
            ]
        except WrongShape as error:
            raise DataError(f"{path}, item {number}: not a valid service of a schema ({error}).") from None
    return slots
