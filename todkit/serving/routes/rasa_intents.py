"""Intents in Rasa's shapes: rankings, retrieval intents, and the payloads of buttons."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from pydantic import JsonValue, TypeAdapter

from ...dialogue import Json

RANKED = 10
# What a button sends in place of a user's words: /inform, /inform@0.8 or /inform{"city": "Leeds"}.
_PAYLOAD = re.compile(r"/(?P<intent>[^{@\s]+) *(@(?P<confidence>[\d.]+))?\s*(?P<entities>\{.*\})?", re.DOTALL)
_ENTITIES = TypeAdapter(dict[str, JsonValue])  # it refuses what is nested too deeply for a response to hold

Ranking = list[tuple[str, float]]


class Parsed(NamedTuple):
    ranking: Ranking
    entities: list[Json]


def retrieval_intents(labels: Collection[str]) -> list[str]:
    """To Rasa, the label `faq/ask_name` is the retrieval intent `faq` with a key to one of its responses."""
    return sorted({label.partition("/")[0] for label in labels if "/" in label[1:-1]})


def read_payload(text: str, labels: Collection[str]) -> Parsed | None:
    """Rasa checks a payload's intent against its domain, which has more intents than a model has labels.

    So any name counts here, but one that reads as a path or as the start of a sentence must be a label.
    """
    if not (match := _PAYLOAD.match(text, len(text) - len(text.lstrip()))):
        return None
    name, rest = match["intent"], text[match.end() :].strip()
    has_words = rest and not (match["confidence"] or match["entities"] or rest[0] in "{@")
    if ("/" in name or has_words) and name not in labels and name not in retrieval_intents(labels):
        return None
    confidence, entities = 0.0, list[Json]()
    with suppress(ValueError):
        confidence = min(float(match["confidence"] or 1), 1)
    with suppress(ValueError, RecursionError):
        _ENTITIES.validate_python(given := json.loads(match["entities"] or "{}"))
        json.dumps(given, allow_nan=False)
        place = {"start": match.start("entities"), "end": match.end("entities")}
        entities += (
            {"entity": kind, "value": value, **place, "extractor": "RegexMessageHandler"}
            for kind, values in given.items()
            for value in (values if isinstance(values, list) else [values])
        )
    return Parsed([(name, confidence)], entities)


def _selection(responses: Ranking) -> Json:
    total = sum(score for _, score in responses) or 1
    ranking: list[dict[str, Json]] = [
        {"confidence": score / total, "intent_response_key": key} for key, score in responses[:RANKED]
    ]
    return {
        "response": {"responses": None, **ranking[0], "utter_action": f"utter_{responses[0][0]}"},
        "ranking": ranking,
    }


def intent_fields(ranking: Ranking, retrieval: Sequence[str]) -> dict[str, Json]:
    """Return a parse's `intent` and `intent_ranking`, and for a model with retrieval intents `response_selector`."""
    groups = defaultdict[str, Ranking](list)
    for label, score in ranking:
        groups[base if (base := label.partition("/")[0]) in retrieval else label].append((label, score))
    # Only the winner gets the sum of its responses' scores, as many weak ones must not outrank the model's answer.
    ranked = [
        {"name": name, "confidence": own[0][1] if place else min(sum(score for _, score in own), 1)}
        for place, (name, own) in enumerate(groups.items())
    ]
    fields: dict[str, Json] = {"intent": ranked[0] if ranked else {"name": None, "confidence": 0.0}}
    selectors = {
        name: _selection(own) for name in retrieval if (own := [each for each in groups[name] if each[0] != name])
    }
    fields["intent_ranking"] = ranked[:RANKED]
    return fields | ({"response_selector": {"all_retrieval_intents": retrieval, **selectors}} if retrieval else {})
