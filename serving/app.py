"""The application: models, their workers and the routes."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from fastapi import FastAPI, Security
from fastapi.security import HTTPBearer

from .. import __version__
from ..pipelines.dialogue import DialoguePipeline
from .limits import Limits
from .metrics import Metrics
from .routes import answer, chat, monitoring, rasa
from .served import Served


def create_app(pipelines: Mapping[str, DialoguePipeline], limits: Limits, token: str | None = None) -> FastAPI:
    """Serve pipelines under these names. Their models must not change meanwhile."""
    models = {name: Served(name, pipe, limits) for name, pipe in pipelines.items()}

    @asynccontextmanager
    async def working(_: FastAPI) -> AsyncIterator[None]:
        for model in models.values():
            model.worker.start()
        yield
        for model in models.values():
            await asyncio.to_thread(model.worker.finish)

    app = FastAPI(
        title="todkit",
        version=__version__,
        lifespan=working,
        redoc_url=None,
        telemetry={"logs": False, "tracing": False, "metrics": False},  # it would record what users sent
        # The routes check the token. This only gives the OpenAPI page a place to type it.
        dependencies=[Security(HTTPBearer(auto_error=False))] if token else [],
    )
    app.state.models, app.state.limits, app.state.token, app.state.metrics = models, limits, token, Metrics(models)
    for module in (answer, rasa, chat, monitoring):
        app.include_router(module.router)
    return app
