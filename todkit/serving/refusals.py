"""From an exception to the status and the message that a client gets."""

import logging
import traceback
from http import HTTPStatus

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ..dialogue import Json
from ..errors import UsageError
from .engines.engine import TooCostly

logger = logging.getLogger(__name__)

CLIENT_LEFT = 499  # as nginx counts it
_SHOWN_FAULTS = 3


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status, self.message = status, message

    @property
    def reason(self) -> str:
        return "Client Left" if self.status == CLIENT_LEFT else HTTPStatus(self.status).phrase

    @property
    def headers(self) -> dict[str, str]:
        return {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}.get(self.status, {})

    def body(self) -> Json:
        """In the form that OpenAI's clients read."""
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        return {"error": {"message": self.message, "type": kind, "code": self.reason.lower().replace(" ", "_")}}


def refusal_for(error: Exception) -> Refusal:
    """Map an exception to a response. A bug is logged without its message, as that may quote a user."""
    if isinstance(error, Refusal):
        return error
    if isinstance(error, UsageError):
        return Refusal(413 if isinstance(error, TooCostly) else 400, str(error))
    if isinstance(error, RequestValidationError):
        return Refusal(400, _faults_of(error))
    if isinstance(error, HTTPException):
        return Refusal(error.status_code, f"{error.detail}. It must be a JSON object in UTF-8.")
    if isinstance(error, ClientDisconnect):
        return Refusal(CLIENT_LEFT, "The client left before its answer.")
    logger.error("%s in a request:\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    return Refusal(500, f"The server failed with {type(error).__name__}. Its log says where.")


def _faults_of(error: RequestValidationError) -> str:
    faults = []
    for fault in error.errors()[:_SHOWN_FAULTS]:
        place = ".".join(map(str, fault["loc"][1:]))
        if fault["type"] == "json_invalid":
            return f"The body is not JSON: {fault['ctx']['error']} at character {place}."
        said = "There is no such field" if fault["type"] == "extra_forbidden" else fault["msg"]
        faults.append(f"{place}: {said}." if place else "The body must be a JSON object.")
    return " ".join(faults)
