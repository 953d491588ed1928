"""Put off Ctrl-C and SIGTERM until a run is between two steps."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import NoReturn


def leave_process_group(worker: int) -> None:
    """Shield a loader's worker from a signal to the whole group, which would end the run before it has saved."""
    if hasattr(os, "setpgid"):
        os.setpgid(0, 0)


class Interruption:
    """`number` is the signal that has arrived, or 0."""

    def __init__(self) -> None:
        self.number = 0
        self._before: dict[int, Callable[[int, FrameType | None], object] | int | None] = {}

    def _note(self, number: int, frame: FrameType | None) -> None:
        if self.number and number == signal.SIGINT:
            raise KeyboardInterrupt
        self.number = number
        if sys.__stderr__ and os.environ.get("RANK", "0") == "0":
            with suppress(OSError):  # not through `logging`, which may be in the middle of a line
                os.write(2, b"\nStopping after this step, with a checkpoint. Another Ctrl-C stops at once.\n")

    @contextmanager
    def deferred(self) -> Iterator[None]:
        self.number = 0
        wanted = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        ours = [number for number in wanted if signal.getsignal(number) not in (signal.SIG_IGN, None)]
        self._before = {number: signal.signal(number, self._note) for number in ours}
        try:
            yield
        finally:
            for number, handler in self._before.items():
                signal.signal(number, handler)
        if self.number:  # it came after the last step
            self.deliver(self.number)

    def deliver(self, number: int) -> NoReturn:
        """End the run as the signal would have, through the program's own handler if it has one."""
        if callable(handler := self._before.get(number)):
            handler(number, None)
        if number == signal.SIGINT:
            raise KeyboardInterrupt
        sys.exit(128 + number)
