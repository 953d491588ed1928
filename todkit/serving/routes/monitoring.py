"""Readiness and counters."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST

from ..guard import GuardedRoute

router = APIRouter(route_class=GuardedRoute, tags=["Monitoring"])


@router.get("/", include_in_schema=False)  # where Rasa's deployments probe
@router.get("/health")
async def health() -> dict[str, str]:
    """The server answers only once its models are loaded, so any answer means that it is ready."""
    return {"status": "ok"}


@router.get("/metrics", response_class=Response)
async def metrics(request: Request) -> Response:
    """Counters in Prometheus's text format."""
    return Response(request.app.state.metrics.as_text(), media_type=CONTENT_TYPE_LATEST)
