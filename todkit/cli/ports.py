"""The `--port` of the commands that listen."""

from ..errors import UsageError

_LAST_PORT = 65535


def check_port(port: int | None) -> None:
    if port and port > _LAST_PORT:
        raise UsageError(f"--port is {port}, and ports end at {_LAST_PORT}.")
