"""Schemas: slots that are known by their names, their descriptions and, if they are closed, their values."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NotRequired, TypedDict, cast

from ..dialogue import VALUE_TYPES, Json, slot_name, whole_text
from ..errors import DataError
from .ontology import tidy_ontology

SCHEMA_EXAMPLE = (
    '{"city": {"description": "where to stay"}, "stars": {"description": "its rating", "values": [3, 4, 5]}}'
)


class Slot(TypedDict):
    description: str
    values: NotRequired[list[str]]  # without them, the value is copied from the text
    type: NotRequired[str]  # what its value is resolved to, such as `date`
    service: NotRequired[str]  # slots are weighed only against those of their own service


Schema = dict[str, Slot]


def tidy_schema(*schemas: object) -> Schema:
    """Join schemas, with the slots sorted. Each is a mapping of slots, or SGD's list of services, or one service."""
    joined: Schema = {}
    for schema in schemas:
        for name, given in _entries(schema):
            slot = _checked(name, given)
            if joined.setdefault(name, slot) != slot:
                raise DataError(f"The slot {name!r} is defined twice, in different ways. Rename or remove one.")
    return dict(sorted(joined.items()))


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple)


def _entries(schema: object) -> Iterator[tuple[str, object]]:
    if isinstance(schema, Mapping) and not ("service_name" in schema and _is_list(schema.get("slots"))):
        if schema.keys() == {"description", "values"} and _is_list(schema["values"]):
            raise DataError(f"This is one slot without its name. A valid schema: {SCHEMA_EXAMPLE}")
        for name, given in schema.items():
            if not (isinstance(name, str) and name.strip()):
                raise DataError(f"A slot's name must be text, not {name!r}.")
            yield whole_text(name, "A slot's name "), given
        return
    services = [schema] if isinstance(schema, Mapping) else schema
    if not isinstance(services, list | tuple) or not all(isinstance(each, Mapping) for each in services):
        raise DataError(f"A schema is SGD's list of services, or slots as in {SCHEMA_EXAMPLE}. This is {schema!r:.60}.")
    for number, service in enumerate(services, 1):
        try:
            yield from list(_service_slots(service))
        except (KeyError, TypeError, AttributeError) as error:
            fault = f"lacks {error}" if isinstance(error, KeyError) else "is not laid out as in SGD"
            raise DataError(f"Service {number} of the schema {fault}. A simpler schema: {SCHEMA_EXAMPLE}") from None


def _service_slots(service: Mapping[str, Json]) -> Iterator[tuple[str, Json]]:
    name = cast(str, service["service_name"])
    slots, intents = cast(list[Sequence[Mapping[str, Sequence[str]]]], [service["slots"], service.get("intents") or []])
    # A state holds only what some intent takes. The other slots are results, such as a phone number.
    taken = {slot for each in intents for key in ("required_slots", "optional_slots") for slot in each.get(key, ())}
    for slot in slots:
        if not intents or slot["name"] in taken:
            # A free slot's possible values are only examples.
            values = slot.get("possible_values") if slot.get("is_categorical", True) else None
            described = {"description": slot.get("description"), "values": values, "service": name}
            yield slot_name(name, cast(str, slot["name"])), described


def _text(name: str, key: str, text: object) -> str:
    if not isinstance(text, str | None):
        raise DataError(f"The {key} of the slot {name!r} must be text, not {text!r:.60}.")
    return whole_text(text or "", f"The {key} of the slot {name!r} ").strip()


def _checked(name: str, given: object) -> Slot:
    """A slot may be given as its description alone, or as its values alone."""
    fields = given if isinstance(given, Mapping) else {"values" if _is_list(given) else "description": given}
    if unknown := [key for key in fields if key not in Slot.__annotations__]:
        raise DataError(f"The slot {name!r} has the unknown key {unknown[0]!r}. A valid schema: {SCHEMA_EXAMPLE}")
    description, service = (_text(name, key, fields.get(key)) for key in ("description", "service"))
    values = [] if fields.get("values") is None else fields["values"]
    if not isinstance(values, list | tuple) or not all(isinstance(value, str | int | float) for value in values):
        raise DataError(f"The values of the slot {name!r} must be a list of strings or numbers, not {values!r:.60}.")
    slot = Slot(description=description)
    if listed := tidy_ontology({name: values})[name]:
        slot["values"] = listed
    elif values:
        raise DataError(f"The slot {name!r} needs a value besides none and dontcare, which every slot has.")
    if (kind := fields.get("type")) is not None:
        if kind not in VALUE_TYPES:
            raise DataError(f"The slot {name!r} has the type {kind!r:.40}. Choose one of: {', '.join(VALUE_TYPES)}.")
        slot["type"] = kind
    if service:
        slot["service"] = service.lower()
    return slot
