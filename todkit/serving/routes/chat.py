"""OpenAI's interface, for models that write replies."""

import json
import time
from collections.abc import AsyncIterator
from typing import Annotated, Literal
from uuid import uuid4

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field, JsonValue

from ...dialogue import Json, usual_role
from ..bodies import AsciiJson, Count, Message, Persona, Share, check_turns
from ..engines.engine import Question, Result
from ..guard import GuardedRoute
from ..refusals import Refusal, refusal_for
from ..served import Served, choose

router = APIRouter(route_class=GuardedRoute, tags=["OpenAI"])

_COLDEST = 0.01  # below this temperature, the likeliest words are taken
_STARTED = int(time.time())


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatBody(BaseModel):
    """OpenAI's fields, with those of the persona pipeline. Those that are not listed are taken and not read."""

    messages: list[Message] = Field(examples=[[{"role": "user", "content": "Do you have any pets?"}]])
    model: str | None = None
    persona: Persona | None = None
    alpha: Share | None = Field(None, description="How much of the persona shows. By default it is predicted.")
    only_facts: bool | None = Field(None, description="Decline a question that none of the persona's facts answers.")
    decline_with: str | None = None
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    max_tokens: Count | None = None
    max_completion_tokens: Count | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    top_p: Share | None = None
    stop: str | Annotated[list[str], Field(max_length=4)] | None = None
    # To ignore these would give a client something else than it asked for.
    n: Literal[1] | None = None
    logprobs: Literal[False] | None = None
    tools: list[JsonValue] | None = Field(None, description='Refused unless `tool_choice` is "none".')
    functions: list[JsonValue] | None = Field(None, description='Refused unless `function_call` is "none".')
    tool_choice: JsonValue = None
    function_call: JsonValue = None
    response_format: dict[str, JsonValue] | None = Field(None, description="Only text.")

    def question(self) -> Question:
        offers = ((self.tools, self.tool_choice), (self.functions, self.function_call))
        may_call = any(choice != "none" and (offered or choice not in (None, "auto")) for offered, choice in offers)
        if may_call or (self.response_format or {}).get("type", "text") != "text":
            raise Refusal(400, "The model writes only plain replies. Leave out tools, functions and response_format.")
        options: dict[str, Json] = self.model_dump(include={"persona", "alpha", "only_facts", "decline_with"})
        options["max_new_tokens"] = self.max_completion_tokens or self.max_tokens
        if self.temperature is not None and self.temperature < _COLDEST:
            options["do_sample"] = False
        elif self.temperature is not None or self.top_p is not None:
            options |= {"do_sample": True, "num_beams": 1, "temperature": self.temperature, "top_p": self.top_p}
        stop = list(filter(None, [self.stop] if isinstance(self.stop, str) else self.stop or []))
        # Elsewhere `system` may name the agent, as in research corpora. In OpenAI's interface it never does.
        messages = [
            each | {"role": "developer"} if usual_role(each["role"]) == "system" else each for each in self.messages
        ]
        return Question(messages, {name: value for name, value in options.items() if value is not None}, stop)


def _writers(request: Request) -> dict[str, Served]:
    return {name: model for name, model in request.app.state.models.items() if "response" in model.keys}


def _usage(result: Result) -> Json:
    prompt, reply = result.prompt_tokens, result.reply_tokens
    return {"prompt_tokens": prompt, "completion_tokens": reply, "total_tokens": prompt + reply}


def _own_fields(result: Result) -> dict[str, Json]:
    return {key: result.answer[key] for key in ("alpha", "fact") if key in result.answer}


def _choices(key: str, message: Json, result: Result | None = None) -> Json:
    reason = None if result is None else "length" if result.is_cut else "stop"
    return [{"index": 0, key: message, "logprobs": None, "finish_reason": reason}]


async def _chunks(
    first: str | Result, later: AsyncIterator[str | Result], head: dict[str, Json], with_usage: bool
) -> AsyncIterator[str]:
    def chunk(**fields: Json) -> str:
        return f"data: {json.dumps({**head, 'object': 'chat.completion.chunk', **fields})}\n\n"

    yield chunk(choices=_choices("delta", {"role": "assistant", "content": ""}))
    event = first
    try:
        while isinstance(event, str):
            yield chunk(choices=_choices("delta", {"content": event}))
            event = await anext(later)
    except Exception as error:  # the status has gone out, so the stream itself must tell
        yield f"data: {json.dumps(refusal_for(error).body())}\n\n"
        return
    yield chunk(choices=_choices("delta", {}, event), **_own_fields(event))
    if with_usage:
        yield chunk(choices=[], usage=_usage(event))
    yield "data: [DONE]\n\n"


@router.post("/v1/chat/completions")
async def complete(body: ChatBody, request: Request) -> Response:
    """The next reply, whole or as a stream of events. The response also holds the `alpha` that was used."""
    if not (writers := _writers(request)):
        raise Refusal(404, "None of the server's models writes replies. `todkit train persona` makes one.")
    model = choose(writers, body.model)
    check_turns(body.messages, model.limits)
    head: dict[str, Json] = {"id": f"chatcmpl-{uuid4().hex}", "created": int(time.time()), "model": model.name}
    if body.stream:
        events = model.events(body.question(), request, streams=True)
        first = await anext(events)  # so that a refusal still gets its status
        with_usage = bool(body.stream_options and body.stream_options.include_usage)
        chunks = _chunks(first, events, head, with_usage)
        return StreamingResponse(chunks, media_type="text/event-stream", headers={"Cache-Control": "no-cache"})
    result = await model.answer(body.question(), request)
    choices = _choices("message", {"role": "assistant", "content": result.answer["response"]}, result)
    whole = {"object": "chat.completion", "choices": choices, "usage": _usage(result), **_own_fields(result)}
    return AsciiJson(head | whole)


def _described(name: str) -> Json:
    return {"id": name, "object": "model", "created": _STARTED, "owned_by": "todkit"}


@router.get("/v1/models")
async def models(request: Request) -> Response:
    """The models that write replies."""
    return AsciiJson({"object": "list", "data": list(map(_described, _writers(request)))})


@router.get("/v1/models/{name:path}")
async def retrieve_model(name: str, request: Request) -> Response:
    """One of those."""
    return AsciiJson(_described(choose(_writers(request), name).name))
