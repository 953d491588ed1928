"""`POST /v1/answer`: a pipeline's answer."""

from typing import Annotated

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field, JsonValue

from ...configuration.schema import tidy_schema
from ...dialogue import Dialogue, Json
from ..bodies import AsciiJson, Count, Message, Persona, Share, check_turns
from ..engines.engine import Question
from ..guard import GuardedRoute
from ..limits import MAX_BEAMS, MAX_CANDIDATES, MAX_SLOTS, MAX_VALUES
from ..refusals import Refusal
from ..served import choose

router = APIRouter(route_class=GuardedRoute, tags=["todkit"])


class AnswerBody(BaseModel):
    """A dialogue as `text` or as `messages`, and any options of the model's pipeline."""

    model_config = ConfigDict(
        extra="forbid", strict=True, json_schema_extra={"examples": [{"text": "Where is my parcel?"}]}
    )

    text: str | None = Field(None, description="One turn, without a history.")
    messages: list[Message] | None = Field(None, description="The whole dialogue so far.")
    personas: dict[str, Persona | None] | None = Field(None, description="Those of the speakers in `messages`.")
    model: str | None = Field(None, description="Needed if the server has several.")

    every_turn: bool | None = None
    top_k: Count | None = None
    oos_threshold: Annotated[float, Field(ge=-1, le=1)] | None = None
    among: list[str] | None = None
    contexts: list[str] | None = None
    builtins: list[str] | None = None
    now: str | None = Field(None, examples=["2022-03-15T09:00+01:00"])
    details: bool | None = None
    # A pipeline would read a string in either of these two as a path, so neither may be one.
    slots: dict[str, JsonValue] | list[dict[str, JsonValue]] | None = Field(None, alias="schema")
    candidates: list[str] | None = None
    max_length: Count | None = None

    persona: Persona | None = None
    alpha: Share | None = None
    only_facts: bool | None = None
    decline_with: str | None = None
    max_new_tokens: Count | None = None
    do_sample: bool | None = None
    temperature: Annotated[float, Field(ge=0.01, le=100)] | None = None
    top_p: Share | None = None
    num_beams: Annotated[int, Field(ge=1, le=MAX_BEAMS)] | None = None
    no_repeat_ngram_size: Annotated[int, Field(ge=0, le=100)] | None = None

    def dialogue(self) -> Dialogue:
        if (self.text is None) == (self.messages is None):
            raise Refusal(400, 'Give either "text" or "messages", as in {"text": "Where is my parcel?"}.')
        if self.text is not None and self.personas is None:
            return self.text
        messages = self.messages if self.text is None else [{"role": "user", "content": self.text}]
        return {"messages": messages, "personas": self.personas}

    def options(self) -> dict[str, Json]:
        if len(self.candidates or ()) > MAX_CANDIDATES:
            raise Refusal(413, f"The request has more candidates than the limit of {MAX_CANDIDATES}.")
        schema = tidy_schema(self.slots or {})
        if len(schema) > MAX_SLOTS or sum(len(slot.get("values", ())) for slot in schema.values()) > MAX_VALUES:
            raise Refusal(413, f"The schema is past the limit of {MAX_SLOTS} slots with {MAX_VALUES} values in all.")
        return self.model_dump(by_alias=True, exclude_none=True, exclude={"text", "messages", "personas", "model"})


@router.post("/v1/answer")
async def answer(body: AnswerBody, request: Request) -> Response:
    """Return the answer of the model's pipeline, such as `{"intent": "track_order", "score": 0.97}`."""
    model = choose(request.app.state.models, body.model)
    check_turns(body.messages or [], model.limits)
    result = await model.answer(Question(body.dialogue(), body.options()), request)
    return AsciiJson(result.answer)
