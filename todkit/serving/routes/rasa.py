"""Rasa's NLU interface."""

import asyncio
import json
import re
from contextlib import suppress
from typing import NamedTuple

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from ... import __version__
from ...dialogue import OUT_OF_SCOPE, Json
from ...inference.answers import Answer
from ..bodies import AsciiJson
from ..engines.engine import Question
from ..guard import GuardedRoute
from ..refusals import Refusal
from ..served import Served
from .rasa_entities import rasa_entities

_VERSIONS = {"version": "3.6.0", "minimum_compatible_version": "3.0.0"}  # of the interface that is spoken here
_RANKED = 10
_FALLBACK = "nlu_fallback"
# What a button sends in place of a user's words: /inform, /inform@0.8 or /inform{"city": "Leeds"}.
_PAYLOAD = re.compile(r"/(?P<intent>[^{@\s]+)(@(?P<confidence>[01](\.\d+)?))?\s*(?P<entities>\{.*\})?", re.DOTALL)


class _RasaRoute(GuardedRoute):
    takes_token_in_body = True  # as Rasa itself sends it to an outside NLU server

    def error_body(self, refusal: Refusal) -> Json:
        return {
            "version": _VERSIONS["version"],
            "status": "failure",
            "message": refusal.message,
            "reason": "NotAuthenticated" if refusal.status == 401 else refusal.reason.replace(" ", ""),
            "details": {},
            "help": None,
            "code": refusal.status,
        }


router = APIRouter(route_class=_RasaRoute, tags=["Rasa"])


class ParseBody(BaseModel):
    """Other fields, such as `message_id`, are taken and not read."""

    text: str = Field(examples=["Where is my parcel?"])


class _Parsed(NamedTuple):
    ranking: list[tuple[str | None, float]]
    entities: list[Json]


def _parsers(request: Request) -> list[Served]:
    """Choose the first model that gives intents, and unless it gives entities too, the first that does."""
    chosen: list[Served] = []
    for key in ("intent", "entities"):
        if not any(key in model.keys for model in chosen):
            chosen += [model for model in request.app.state.models.values() if key in model.keys][:1]
    if not chosen:
        raise Refusal(409, "None of the server's models gives intents or entities.")
    return chosen


def _from_payload(text: str) -> _Parsed | None:
    if match := _PAYLOAD.fullmatch(text.strip()):
        with suppress(ValueError, RecursionError):
            given = json.loads(match["entities"] or "{}")
            json.dumps(given, allow_nan=False)
            place = {"start": match.start("entities"), "end": match.end("entities")}
            entities: list[Json] = [
                {"entity": kind, "value": value, **place}
                for kind, values in given.items()
                for value in (values if isinstance(values, list) else [values])
            ]
            return _Parsed([(match["intent"], min(float(match["confidence"] or 1), 1))], entities)
    return None


async def _from_models(text: str, models: list[Served], request: Request) -> _Parsed:
    async def ask(model: Served) -> Answer:
        options: dict[str, Json] = {"top_k": _RANKED} if "intent" in model.keys else {}
        return (await model.answer(Question(text, options), request)).answer

    answers = await asyncio.gather(*map(ask, models))
    ranking = [(each["intent"], each["score"]) for each in answers[0].get("ranking", ())]
    entities = rasa_entities(text, answers[-1].get("entities", ()), models[-1].engine.builtin_kinds)
    return _Parsed(
        [(_FALLBACK if name == OUT_OF_SCOPE == models[0].engine.oos_label else name, score) for name, score in ranking],
        entities,
    )


@router.post("/model/parse")
async def parse(body: ParseBody, request: Request) -> Response:
    """The `intent`, `intent_ranking` and `entities` of a text. Out of scope has the bot's name, or `nlu_fallback`."""
    if "emulation_mode" in request.query_params:
        raise Refusal(400, "emulation_mode is not supported. Leave it out to get Rasa's own format.")
    models = _parsers(request)
    parsed = _from_payload(body.text) or await _from_models(body.text, models, request)
    ranking = [{"name": name, "confidence": confidence} for name, confidence in parsed.ranking]
    intent = ranking[0] if ranking else {"name": None, "confidence": 0.0}
    return AsciiJson({"text": body.text, "intent": intent, "entities": parsed.entities, "intent_ranking": ranking})


@router.get("/version")
async def version() -> dict[str, str]:
    """The version of Rasa whose interface this is, and todkit's own."""
    return _VERSIONS | {"todkit_version": __version__}


@router.get("/status")
async def status(request: Request) -> dict[str, str | int]:
    """The models that parse."""
    names = "+".join(model.name for model in _parsers(request))
    return {"model_file": names, "model_id": names, "num_active_training_jobs": 0}
