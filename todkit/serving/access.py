"""Bearer-token authentication, and the sites that may call."""

import hmac
import re
from hashlib import sha256
from ipaddress import ip_address

from ..errors import UsageError


def is_loopback(host: str) -> bool:
    """Tell whether only this machine reaches a host. No name is looked up, so all but `localhost` count as public."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_access(host: str, token: str | None, no_token: bool) -> None:
    """Raise a UsageError unless the server may listen there."""
    if token is not None and not (token and all("!" <= character <= "~" for character in token)):
        raise UsageError("The token must be one or more ASCII characters without spaces, as it goes in a header.")
    if token is None and not no_token and not is_loopback(host):
        raise UsageError(
            f"Other machines could reach --host {host!r}. Set a secret with --token or TODKIT_TOKEN, or pass "
            "--no_token to answer anyone."
        )


def parse_origin(url: str) -> str:
    """Return a site's address as a browser sends it in the `Origin` header."""
    match = re.fullmatch(r"([a-z][a-z\d+.-]*)://([a-z\d_.-]+|\[[a-f\d:]+\])(:\d+)?/?", url.strip().lower())
    if not match:
        raise UsageError(
            f"--allow_origin takes one site's scheme, host and port, as in http://localhost:3000, not {url!r}."
        )
    scheme, host, port = match.groups("")
    return f"{scheme}://{host}{'' if scheme + port in ('http:80', 'https:443') else port}"


def is_token(given: object, token: str) -> bool:
    """Compare in constant time. Hashing first hides the token's length too."""
    if not isinstance(given, str):
        return False
    theirs, ours = (sha256(each.encode(errors="surrogatepass")).digest() for each in (given, token))
    return hmac.compare_digest(theirs, ours)
