"""The socket, and the HTTP server on it."""

import asyncio
import socket

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.auto import AutoHTTPProtocol

from ..errors import UsageError
from . import limits

_BACKLOG = 2048
_IDLE_SECONDS = 75  # longer than a proxy's usual 60, so that it never sends on a connection that is closing


class _TimedProtocol(AutoHTTPProtocol):  # type: ignore[misc, valid-type]
    """Closes a connection whose request's headers are late. uvicorn times only the silence after a response."""

    _timer: asyncio.TimerHandle | None = None

    def _watch_headers(self, is_due: bool) -> None:
        if is_due and not self._timer:
            self._timer = self.loop.call_later(limits.HEADER_SECONDS, self.transport.close)
        elif self._timer and not is_due:
            self._timer.cancel()
            self._timer = None

    def connection_made(self, transport: asyncio.Transport) -> None:
        super().connection_made(transport)
        self._watch_headers(True)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        self._watch_headers(self.cycle is None or self.cycle.response_complete)

    def connection_lost(self, error: Exception | None) -> None:
        self._watch_headers(False)
        super().connection_lost(error)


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
            app,
            http=_TimedProtocol,
            access_log=False,
            log_config=None,
            ws="none",
            backlog=_BACKLOG,
            timeout_keep_alive=_IDLE_SECONDS,
        )
    )
