"""What the routes' JSON has in common."""

import json
from collections.abc import Sequence
from typing import Annotated, NotRequired

from fastapi.responses import JSONResponse
from pydantic import ConfigDict, Field, JsonValue, with_config
from typing_extensions import TypedDict  # pydantic takes the standard one only from Python 3.12

from ..dialogue import Json
from .limits import Limits
from .refusals import Refusal

Count = Annotated[int, Field(ge=1, le=10**6)]
Share = Annotated[float, Field(ge=0, le=1)]
Persona = Annotated[
    dict[str, JsonValue] | list[str] | str,
    Field(description='Attributes, as in {"location": "Leeds", "facts": ["I have two cats."]}, or only facts.'),
]


@with_config(ConfigDict(extra="allow"))
class Message(TypedDict):
    """A turn of the `user` or the `assistant`. Instructions and tools' messages are left out."""

    role: str
    content: NotRequired[str | list[JsonValue] | None]
    speaker: NotRequired[str | None]


def check_turns(messages: Sequence[Message], limits: Limits) -> None:
    if len(messages) > limits.max_turns:
        raise Refusal(413, f"The request has {len(messages)} messages, and the limit is {limits.max_turns}.")


class AsciiJson(JSONResponse):
    """A response may quote half of a character, which JSON can escape and UTF-8 cannot hold."""

    def render(self, content: Json) -> bytes:
        return json.dumps(content, allow_nan=False, separators=(",", ":")).encode()
