"""The demo's server on loopback, in a thread."""

import socket
from contextlib import contextmanager
from threading import Thread

from tests.servers import PATIENCE
from todkit.demo.listening import listen_on
from todkit.serving.listening import address_of, server_for


@contextmanager
def serving(app, port=0):
    """Yield the address."""
    server = server_for(app)
    with listen_on(port) as listener:
        address = f"{address_of(listener)}/"
        thread = Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join(PATIENCE)


@contextmanager
def reserved_port():
    """A port that the system gives no other program, and that refuses connections until a server listens on it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]
