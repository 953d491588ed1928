"""What the page asks of the models. Each request carries its whole conversation."""

import asyncio
import logging
from collections.abc import Callable, Mapping

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from ..dialogue import Message, messages_of
from ..errors import UsageError
from ..serving import bodies
from ..serving.bodies import AsciiJson, Share, check_turns
from ..serving.guard import GuardedRoute
from ..serving.refusals import Refusal
from ..tokenization.personas import read_persona
from .schemas import typed_schema

logger = logging.getLogger(__name__)
router = APIRouter(prefix="/api", route_class=GuardedRoute)


class SchemaBody(BaseModel, extra="forbid", strict=True):
    text: str


class _DialogueBody(BaseModel, extra="forbid", strict=True):
    messages: list[bodies.Message]

    def checked_messages(self, request: Request) -> list[Message]:
        check_turns(self.messages, request.app.state.limits)
        return messages_of(self.messages)


class TasksBody(_DialogueBody):
    schema_text: str | None = None


class PersonaBody(_DialogueBody):
    persona: str
    alpha: Share | None = None


@router.get("/models")
async def models(request: Request) -> Response:
    """Return what the page needs before the first turn."""
    tasks, persona = request.app.state.tasks, request.app.state.persona
    cards = [tasks.card(job, {}) for job in tasks.processors]
    return AsciiJson({"cards": cards, "schema": tasks.own_schema, "has_persona": persona is not None})


@router.post("/schema")
async def check_schema(body: SchemaBody) -> Response:
    return AsciiJson({"slots": len(typed_schema(body.text))})


@router.post("/tasks")
async def answer_tasks(body: TasksBody, request: Request) -> Response:
    if not (tasks := request.app.state.tasks).pipelines:
        raise Refusal(404, "The demo is running without a task model. Start it with one, or reload the page.")
    messages = body.checked_messages(request)
    schema = None if body.schema_text is None else typed_schema(body.schema_text)
    return AsciiJson(await _in_turn(request, lambda: tasks.results(messages, schema)))


@router.post("/persona")
async def answer_in_persona(body: PersonaBody, request: Request) -> Response:
    if (pipe := request.app.state.persona) is None:
        raise Refusal(404, "The demo is running without a persona model. Start it with one, or reload the page.")
    messages, persona = body.checked_messages(request), read_persona(body.persona)
    answer = await _in_turn(request, lambda: pipe(messages, persona=persona, alpha=body.alpha))
    reason = "no persona" if not persona else "predicted" if body.alpha is None else None  # why α is not the visitor's
    more = {key: answer[key] for key in ("truncated", "fact") if key in answer}
    return AsciiJson({"text": answer["response"], "alpha": answer["alpha"], "reason": reason} | more)


async def _in_turn(request: Request, answer: Callable[[], Mapping[str, object]]) -> Mapping[str, object]:
    """Run `answer` in the models' thread, after those that came before it."""
    try:
        return await asyncio.get_running_loop().run_in_executor(request.app.state.thread, answer)
    except UsageError:
        raise
    except Exception as error:
        # `todkit serve` hides such a message from its clients. Here the visitor is the one who can act on it.
        logger.exception("A turn in the demo failed.")
        raise Refusal(500, f"The model could not answer: {str(error) or type(error).__name__}") from error
