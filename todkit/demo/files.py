"""The routes of the page's own files."""

from pathlib import Path

from fastapi import APIRouter, Response

from ..serving.guard import GuardedRoute

router = APIRouter(route_class=GuardedRoute)

_FOLDER = Path(__file__).parent
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}  # the system's table may be wrong
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cache-Control": "no-cache",  # another version of todkit may take the same port
}


def _serve(address: str, file: Path) -> None:
    content = file.read_bytes()

    @router.get(address)
    async def send() -> Response:
        return Response(content, headers=_HEADERS, media_type=_TYPES[file.suffix])


_serve("/", _FOLDER / "index.html")
_serve("/style.css", _FOLDER / "style.css")
for script in _FOLDER.glob("scripts/*.js"):
    _serve(f"/scripts/{script.name}", script)
