"""Host and Origin checks for a server with no token, to which any page that is open in a browser can send requests."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from .access import is_loopback
from .refusals import Refusal


def _hostname(address: str) -> str:
    with suppress(ValueError):
        return urlsplit(address).hostname or ""
    return ""


def _is_ip_address(name: str) -> bool:
    with suppress(ValueError):
        return bool(ip_address(name))
    return False


@dataclass(frozen=True)
class OriginPolicy:
    """Which `Host` and `Origin` headers are answered.

    Args:
        advice: What a refusal tells the client to do.
        allowed: The origins of other sites whose pages may call.
        any_host: Other machines call, by whatever name they know this one.
    """

    advice: str
    allowed: Collection[str] = ()
    any_host: bool = False

    def check(self, headers: Mapping[str, str]) -> None:
        """Raise a Refusal if the request may come from another site's page."""
        # A site can point its own name at this machine (DNS rebinding). The browser then lets it read the answers, but
        # sends that name as the Host, and with a POST as the Origin too.
        own = f"http://{headers.get('host', 'localhost')}"
        name = _hostname(own)
        if not (self.any_host or is_loopback(name) or name in map(_hostname, self.allowed)):
            raise Refusal(403, f"The Host is not 127.0.0.1 or localhost. {self.advice}")
        origin = headers.get("origin")
        is_own_page = origin == own and (is_loopback(name) or _is_ip_address(name))
        if not (origin is None or is_own_page or origin in self.allowed):
            raise Refusal(403, f"The request comes from another site's page. {self.advice}")
