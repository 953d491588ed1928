"""`todkit serve`"""

import argparse
import gc
import logging
import os
import signal
from dataclasses import fields

from ..errors import UsageError
from ..loading import check_model_name, load
from ..serving.access import check_access, parse_origin
from ..serving.app import create_app
from ..serving.limits import Limits
from ..serving.listening import address_of, listen, server_for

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


def serve(options: argparse.Namespace) -> None:
    token = os.environ.get("TODKIT_TOKEN") if options.token is None and not options.no_token else options.token
    check_access(options.host, token, options.no_token)
    origins = [parse_origin(url) for url in options.allow_origin]
    pipelines = {name: load(source) for name, source in model_names(options.models).items()}
    limits = Limits(**{limit.name: getattr(options, limit.name) for limit in fields(Limits)})
    server = server_for(create_app(pipelines, limits, token, origins, options.host))
    with listen(options.host, options.port) as listener:
        gc.freeze()  # or each full collection would walk all of torch and transformers while requests wait
        signal.signal(signal.SIGTERM, server.handle_exit)  # uvicorn raises it again when done, which must not kill
        logger.info("Serving %s. The routes are listed at /docs. Ctrl-C stops the server.", ", ".join(pipelines))
        print(address_of(listener), flush=True)
        server.run([listener])
