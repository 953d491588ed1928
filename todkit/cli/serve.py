"""`todkit serve`"""

import argparse
import gc
import logging
import os
import signal
import socket
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

from ..errors import UsageError
from ..loading import check_model_name
from ..serving.access import check_access, parse_origin
from ..serving.app import create_app
from ..serving.deployment import Deployment
from ..serving.limits import Limits
from ..serving.listening import address_of, listen, server_for
from ..serving.processes import run_workers
from .main import show_notes

logger = logging.getLogger(__name__)


def model_names(sources: list[str]) -> dict[str, str]:
    """Return each source by the name that requests give it: a folder's own name, or the name on the Hub."""
    named: dict[str, str] = {}
    for source in map(os.path.expanduser, sources):
        check_model_name(source)
        name = os.path.basename(os.path.abspath(source)) if os.path.isdir(source) else source
        if name in named:
            raise UsageError(f"{named[name]} and {source} would both be served as {name!r}. Rename or link one.")
        named[name] = source
    return named


def _run(
    options: argparse.Namespace, sources: dict[str, str], listener: socket.socket, on_ready: Callable[[], None]
) -> None:
    """Serve in this process, until SIGTERM."""
    if options.workers > 1:
        show_notes()
    limits = Limits(**{limit.name: getattr(options, limit.name) for limit in fields(Limits)})
    log_file = options.log_answers and Path(options.log_answers).expanduser()
    replying = {name: given for name in ("persona", "only_facts", "decline_with") if (given := getattr(options, name))}
    deployment = Deployment(limits, options.min_score, log_file, replying)
    deployment.load(sources)
    server = server_for(create_app(deployment, options.token, options.allow_origin, options.host))

    hangups = SimpleQueue[int]()  # a signal handler may put to it, where a lock could be held by the code it interrupts

    def reload_on_hangup() -> None:
        while hangups.get():
            deployment.reload(sources)
            gc.unfreeze()
            gc.collect()
            gc.freeze()

    gc.freeze()  # or each full collection would walk all of torch and transformers while requests wait
    signal.signal(signal.SIGTERM, server.handle_exit)  # uvicorn raises it again when done, which must not kill
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, lambda number, _: hangups.put(number))
    (loader := Thread(target=reload_on_hangup)).start()
    try:
        on_ready()
        server.run([listener])
    finally:
        hangups.put(0)
        loader.join()


def serve(options: argparse.Namespace) -> None:
    if options.token is None and not options.no_token:
        options.token = os.environ.get("TODKIT_TOKEN")
    check_access(options.host, options.token, options.no_token)
    options.allow_origin, sources = list(map(parse_origin, options.allow_origin)), model_names(options.models)
    if options.persona:
        from .answering import parse_persona  # with the readers of files, which an exported app cannot import

        options.persona = parse_persona(options.persona)
    with listen(options.host, options.port) as listener:

        def announce() -> None:
            logger.info("Serving %s. The routes are listed at /docs. Ctrl-C stops the server.", ", ".join(sources))
            print(address_of(listener), flush=True)

        if options.workers == 1:
            _run(options, sources, listener, announce)
        else:
            run_workers(options.workers, partial(_run, options, sources, listener), announce)
