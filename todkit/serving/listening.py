"""The socket, and the HTTP server on it."""

import socket

import uvicorn
from fastapi import FastAPI

from ..errors import UsageError

_BACKLOG = 2048
_IDLE_SECONDS = 75  # longer than a proxy's usual 60, so that it never sends on a connection that is closing


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        raise UsageError(f"Cannot listen on {host}:{port}: {error.strerror}. Give another --host or --port.") from None
    # Connections inherit this. Without it a body would wait 40 ms for the headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def server_for(app: FastAPI) -> uvicorn.Server:
    """Build a server that shuts down gracefully. It keeps no access log, as an address can hold a token."""
    return uvicorn.Server(
        uvicorn.Config(
            app, access_log=False, log_config=None, ws="none", backlog=_BACKLOG, timeout_keep_alive=_IDLE_SECONDS
        )
    )
