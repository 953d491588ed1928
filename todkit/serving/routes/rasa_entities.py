"""Entities in the shapes that Rasa's own extractors give them."""

from collections.abc import Collection, Iterable, Mapping
from datetime import date, datetime, time
from typing import cast

from ...dialogue import Json
from ...inference.answers import FoundEntity

_DIMENSIONS = {"date": "time", "datetime": "time", "money": "amount-of-money", "phone": "phone-number"}  # Duckling's
_UNITS = {"week": 604800, "day": 86400, "hour": 3600, "minute": 60, "second": 1}
_CURRENCY_SIGNS = {"USD": "$", "GBP": "£", None: "unknown"}


def _duckling_value(dimension: str, resolved: Json) -> dict[str, Json]:
    if isinstance(resolved, Mapping):
        currency = cast(str | None, resolved["currency"])
        return {"value": resolved["amount"], "type": "value", "unit": _CURRENCY_SIGNS.get(currency, currency)}
    if dimension == "duration" and isinstance(resolved, int | float):
        unit = next((name for name, seconds in _UNITS.items() if resolved and not resolved % seconds), "second")
        count = resolved if unit == "second" else int(resolved // _UNITS[unit])
        return {
            "value": count,
            unit: count,
            "type": "value",
            "unit": unit,
            "normalized": {"value": resolved, "unit": "second"},
        }
    if dimension == "time" and isinstance(resolved, str):
        moment = (
            datetime.fromisoformat(resolved)
            if "-" in resolved
            else datetime.combine(date.today(), time.fromisoformat(resolved))
        )
        grain = "day" if ":" not in resolved else "minute" if moment.minute else "hour"
        value: dict[str, Json] = {
            "value": moment.astimezone().isoformat(timespec="milliseconds"),
            "grain": grain,
            "type": "value",
        }
        return {"values": [value], **value}
    return {"value": resolved, "type": "value"}


def rasa_entities(text: str, entities: Iterable[FoundEntity], builtin_kinds: Collection[str]) -> list[Json]:
    """A built-in kind is given as by Duckling, which gives nothing without a value."""
    shaped: list[Json] = []
    for each in entities:
        own: dict[str, Json] = {
            "entity": each["entity"],
            "start": each["start"],
            "end": each["end"],
            "value": each["value"],
        }
        own |= {"role": each["role"], "confidence_role": each["score"]} if "role" in each else {}
        resolved = cast(Json, each.get("resolved"))
        if each["entity"] in builtin_kinds and resolved is not None:
            dimension = _DIMENSIONS.get(each["entity"], each["entity"])
            info = _duckling_value(dimension, resolved)
            own |= {"entity": dimension, "text": text[each["start"] : each["end"]], "value": info["value"]}
            shaped.append(own | {"confidence": 1.0, "additional_info": info, "extractor": "DucklingEntityExtractor"})
        elif each.get("source") != "builtin":
            own |= {"resolved": resolved} if "resolved" in each else {}
            extractor = "RegexEntityExtractor" if "source" in each else "todkit"
            shaped.append(own | {"confidence_entity": each["score"], "extractor": extractor})
    return shaped
