"""What happens around each route: the origin, the token, the size of the body, errors, and counting."""

import asyncio
import json
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.types import Message

from ..dialogue import Json
from .access import is_token
from .bodies import AsciiJson
from .limits import BODY_SECONDS
from .refusals import Refusal, refusal_for

OPEN_PATHS = ("/", "/health", "/version")
_NO_TOKEN = 'The token is missing or wrong. Send it in the header "Authorization: Bearer TOKEN".'


class GuardedRoute(APIRoute):
    """Reads `limits`, `token`, `origins` and `metrics` from the app's state."""

    takes_token_in_body = False

    def error_body(self, refusal: Refusal) -> Json:
        return refusal.body()

    def get_route_handler(self) -> Callable[[Request], Coroutine[object, object, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            start = time.perf_counter()
            try:
                response = await handle(await self._admit(request))
            except Exception as error:
                refusal = refusal_for(error)
                response = AsciiJson(self.error_body(refusal), refusal.status, refusal.headers)
            request.app.state.metrics.count(self.path, response.status_code, time.perf_counter() - start)
            return response

        return guarded

    async def _admit(self, request: Request) -> Request:
        token = request.app.state.token
        if token is None:
            request.app.state.origins.check(request.headers)
        is_known = token is None or self.path in OPEN_PATHS or _carries(request, token)
        if not is_known and not self.takes_token_in_body:
            raise Refusal(401, _NO_TOKEN)
        body = await _read_body(request, request.app.state.limits.max_body_bytes)
        if not is_known and not is_token(_token_in(body), token):
            raise Refusal(401, _NO_TOKEN)
        return _as_json(request, body)


def _carries(request: Request, token: str) -> bool:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    in_header = given.strip() if scheme.lower() == "bearer" else None
    return is_token(in_header, token) or is_token(request.query_params.get("token"), token)


def _token_in(body: bytes) -> object:
    with suppress(ValueError, RecursionError):
        if isinstance(fields := json.loads(body), dict):
            return fields.get("token")
    return None


async def _read_body(request: Request, limit: int) -> bytes:
    too_large = f"The body is larger than the limit of {limit} bytes."
    if int(request.headers.get("content-length", 0)) > limit:
        raise Refusal(413, too_large)
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):  # or a stalled client would hold up a shutdown for ever
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:
                    raise Refusal(413, too_large)
    except TimeoutError:
        raise Refusal(408, f"The body did not arrive within {BODY_SECONDS} seconds.") from None
    return bytes(body)


def _as_json(request: Request, body: bytes) -> Request:
    """Rebuild the request with its body and a JSON content type. `curl -d` sends a form's, which Rasa accepts."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receive() -> Message:
        return unread.pop() if unread else await request.receive()

    headers = [(b"content-type", b"application/json"), *request.scope["headers"]]  # the first of a name counts
    return Request({**request.scope, "headers": headers}, receive)
