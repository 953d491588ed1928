"""The demo's socket, which is always on loopback."""

import socket
from contextlib import suppress

from ..errors import UsageError
from ..serving.listening import listen

_HOST = "127.0.0.1"
_USUAL_PORTS = range(7860, 7960)


def listen_on(port: int | None) -> socket.socket:
    """Listen on `port`, or without one on the first usual port that is free."""
    for each in _USUAL_PORTS if port is None else [port]:
        with suppress(UsageError):  # its advice names --host, which the demo lacks
            return listen(_HOST, each)
    problem = f"Port {port} of {_HOST} is in use or not allowed" if port else f"No usual port of {_HOST} is free"
    raise UsageError(f"{problem}. Choose another with --port.")
