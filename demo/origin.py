"""Keep other sites out. Any page that is open in the visitor's browser can send requests to loopback."""

from fastapi import Request

from ..serving.access import is_loopback
from ..serving.refusals import Refusal


async def check_origin(request: Request) -> None:
    # A site can point its own name at 127.0.0.1. The browser then lets it read the answers, but sends that name.
    if not is_loopback(request.url.hostname or ""):
        raise Refusal(403, "The demo answers only at 127.0.0.1 or localhost. Open the address that it printed.")
    if request.headers.get("origin") not in (None, f"http://{request.headers.get('host')}"):
        raise Refusal(403, "The demo answers only its own page. Open the address that it printed.")
