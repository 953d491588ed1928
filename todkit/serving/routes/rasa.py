"""Rasa's NLU interface."""

import asyncio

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
from .rasa_intents import RANKED, Parsed, intent_fields, read_payload, retrieval_intents

_VERSIONS = {"version": "3.6.0", "minimum_compatible_version": "3.0.0"}  # of the interface that is spoken here
_FALLBACK = "nlu_fallback"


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


def _parsers(request: Request) -> list[Served]:
    """Choose the first model that gives intents, and unless it gives entities too, the first that does."""
    chosen: list[Served] = []
    for key in ("intent", "entities"):
        if not any(key in model.keys for model in chosen):
            chosen += [model for model in request.app.state.models.values() if key in model.keys][:1]
    return chosen


async def _from_models(text: str, models: list[Served], ranked: int, request: Request) -> Parsed:
    async def ask(model: Served) -> Answer:
        options: dict[str, Json] = {"top_k": ranked} if "intent" in model.keys else {}
        return (await model.answer(Question(text, options), request)).answer

    answers = await asyncio.gather(*map(ask, models))
    names = {OUT_OF_SCOPE: _FALLBACK} if models[0].engine.oos_label == OUT_OF_SCOPE else {}
    ranking = [(names.get(each["intent"], each["intent"]), each["score"]) for each in answers[0].get("ranking", ())]
    if "fallback" in answers[0]:  # as Rasa's FallbackClassifier gives it
        ranking = [(_FALLBACK, models[0].min_score), *(each for each in ranking if each[0] != _FALLBACK)]
    return Parsed(ranking, rasa_entities(text, answers[-1].get("entities", ()), models[-1].engine.builtin_kinds))


@router.post("/model/parse")
async def parse(body: ParseBody, request: Request) -> Response:
    """The `intent`, `intent_ranking` and `entities` of a text. Out of scope has the bot's name, or `nlu_fallback`."""
    if "emulation_mode" in request.query_params:
        raise Refusal(400, "emulation_mode is not supported. Leave it out to get Rasa's own format.")
    if not (models := _parsers(request)):
        raise Refusal(409, "None of the server's models gives intents or entities.")
    retrieval = retrieval_intents(labels := models[0].engine.intents)
    ranked = len(labels) if retrieval else RANKED
    parsed = read_payload(body.text, labels) or await _from_models(body.text, models, ranked, request)
    return AsciiJson({"text": body.text, "entities": parsed.entities, **intent_fields(parsed.ranking, retrieval)})


@router.get("/version")
async def version() -> dict[str, str]:
    """The version of Rasa whose interface this is, and todkit's own."""
    return _VERSIONS | {"todkit_version": __version__}


@router.get("/status")
async def status(request: Request) -> Response:
    """The models that parse, and each model's `fingerprint`, which is a hash of its files."""
    models = request.app.state.models.values()
    names = "+".join(model.name for model in _parsers(request) or models)
    fingerprints = {model.name: model.fingerprint for model in models}
    return AsciiJson(
        {"model_file": names, "model_id": names, "fingerprint": fingerprints, "num_active_training_jobs": 0}
    )
