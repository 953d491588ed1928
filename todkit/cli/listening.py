"""What the commands that listen check before they load a model."""

from importlib.util import find_spec

from ..errors import UsageError

_LAST_PORT = 65535


def check_port(port: int | None) -> None:
    if port and port > _LAST_PORT:
        raise UsageError(f"--port is {port}, and ports end at {_LAST_PORT}.")


def check_installed(subject: str, extra: str) -> None:
    if missing := [name for name in ("fastapi", "prometheus_client", "uvicorn") if find_spec(name) is None]:
        raise UsageError(f'{subject} needs {missing[0]}. Install it with: pip install "todkit[{extra}]"')
