"""A real server on loopback, in a thread."""

import time
from contextlib import contextmanager
from threading import Event, Thread

import httpx

from todkit.serving.app import create_app
from todkit.serving.deployment import Deployment
from todkit.serving.limits import Limits
from todkit.serving.listening import address_of, listen, server_for

PATIENCE = 60  # seconds after which a test that would hang fails


def until(is_so):
    deadline = time.monotonic() + PATIENCE
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def client_of(address):
    assert address.startswith("http://127.0.0.1:")
    return httpx.Client(base_url=address, trust_env=False, verify=False, timeout=PATIENCE)


@contextmanager
def running(pipelines, token=None, origins=(), host="127.0.0.1", min_score=0, log_file=None, **limits):
    """Yield a client, which has the served `models` and the server's `address`. It is always on loopback."""
    app = create_app(Deployment(Limits(**limits), min_score, log_file).add(pipelines), token, origins, host)
    server = server_for(app)
    with listen("127.0.0.1", 0) as listener:
        thread = Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            with client_of(address_of(listener)) as client:
                client.models, client.address = app.state.models, address_of(listener)
                yield client
        finally:
            server.should_exit = True
            thread.join(PATIENCE)


@contextmanager
def held(module, after=0):
    """A module's call number `after` waits for the block's end. Yields the list of its calls so far."""
    calls, free = [], Event()

    def wait(*_):
        calls.append(None)
        assert len(calls) <= after or free.wait(PATIENCE)

    hook = module.register_forward_pre_hook(wait)
    try:
        yield calls
    finally:
        free.set()
        hook.remove()
