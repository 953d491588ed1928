"""The application: models, their workers and the routes."""

from collections.abc import Collection, Mapping

from fastapi import FastAPI, Security
from fastapi.middleware.cors import CORSMiddleware
from fastapi.security import HTTPBearer

from .. import __version__
from ..inference.pipeline import BasePipeline
from .access import is_loopback
from .limits import Limits
from .metrics import Metrics
from .origins import OriginPolicy
from .routes import answer, chat, monitoring, rasa
from .served import Served

_ADVICE = "Start the server with --allow_origin and that site's address, or with a token."


def create_app(
    pipelines: Mapping[str, BasePipeline],
    limits: Limits,
    token: str | None = None,
    allowed_origins: Collection[str] = (),
    host: str = "127.0.0.1",
) -> FastAPI:
    """Serve pipelines under these names, for a socket on `host`. Their models must not change meanwhile."""
    models = {name: Served(name, pipe, limits) for name, pipe in pipelines.items()}
    app = FastAPI(
        title="todkit",
        version=__version__,
        redoc_url=None,
        telemetry={"logs": False, "tracing": False, "metrics": False},  # it would record what users sent
        # The routes check the token. This only gives the OpenAPI page a place to type it.
        dependencies=[Security(HTTPBearer(auto_error=False))] if token else [],
    )
    app.state.models, app.state.limits, app.state.token, app.state.metrics = models, limits, token, Metrics(models)
    app.state.origins = OriginPolicy(_ADVICE, allowed_origins, any_host=not is_loopback(host))
    if allowed_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=allowed_origins,
            allow_methods=("GET", "POST"),
            allow_headers=("*",),
            allow_private_network=True,
            expose_headers=("Retry-After",),
        )
    for module in (answer, rasa, chat, monitoring):
        app.include_router(module.router)
    return app
