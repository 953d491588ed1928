"""The application: models, their workers and the routes."""

from collections.abc import Collection

from fastapi import FastAPI, Security
from fastapi.middleware.cors import CORSMiddleware
from fastapi.security import HTTPBearer

from .. import __version__
from .access import is_loopback
from .deployment import Deployment
from .origins import OriginPolicy
from .routes import answer, chat, monitoring, rasa

_ADVICE = "Start the server with --allow_origin and that site's address, or with a token."


def create_app(
    deployment: Deployment,
    token: str | None = None,
    allowed_origins: Collection[str] = (),
    host: str = "127.0.0.1",
) -> FastAPI:
    """Serve a deployment's models, for a socket on `host`."""
    app = FastAPI(
        title="todkit",
        version=__version__,
        redoc_url=None,
        telemetry={"logs": False, "tracing": False, "metrics": False},  # it would record what users sent
        # The routes check the token. This only gives the OpenAPI page a place to type it.
        dependencies=[Security(HTTPBearer(auto_error=False))] if token else [],
    )
    app.state.models, app.state.limits, app.state.metrics = deployment.models, deployment.limits, deployment.metrics
    app.state.token = token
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
