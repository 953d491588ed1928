"""The demo's application: its models, its guard and its routes."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from fastapi import FastAPI

from ..inference.pipeline import BasePipeline
from ..serving.limits import Limits
from ..serving.metrics import Metrics
from ..serving.origins import OriginPolicy
from . import files, routes
from .tasks import Tasks


def create_app(pipelines: Mapping[str, BasePipeline]) -> FastAPI:
    """Serve the page and these pipelines, which are keyed by job."""
    app = FastAPI(
        openapi_url=None,  # its page loads scripts from another host
        telemetry={"logs": False, "tracing": False, "metrics": False},  # it would record what visitors typed
    )
    app.state.tasks, app.state.persona = Tasks(pipelines), pipelines.get("persona")
    app.state.thread = ThreadPoolExecutor(1)  # one answer already uses every core
    app.state.limits, app.state.token, app.state.metrics = Limits(), None, Metrics()  # `GuardedRoute` reads these
    app.state.origins = OriginPolicy("The demo answers only its own page. Open the address that it printed.")
    app.include_router(files.router)
    app.include_router(routes.router)
    return app
