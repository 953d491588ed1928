"""Let a run outlive a closed standard error."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from typing import TextIO


class _SafeStream:
    """A stream whose failures are ignored."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = io.StringIO() if stream is None or stream.closed else stream

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with suppress(OSError, ValueError):
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(OSError, ValueError):
            self._stream.flush()


@contextmanager
def ignore_stderr_errors() -> Iterator[None]:
    """Keep a closed terminal or pipe from ending a run, through our progress lines or a library's."""
    with redirect_stderr(_SafeStream(sys.stderr)):
        yield
