"""Run several worker processes on one socket, and pass signals on to them."""

import multiprocessing
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from tempfile import TemporaryDirectory
from threading import Thread

from ..errors import UsageError
from .metrics import SHARED_FOLDER

Work = Callable[[Callable[[], None]], None]  # serves until SIGTERM, and calls its argument once it is ready


def _stop_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _run_worker(work: Work, parent: Connection) -> None:
    Thread(target=_stop_with_parent, daemon=True).start()
    try:
        with suppress(KeyboardInterrupt):
            work(lambda: parent.send(None))
    except (UsageError, OSError) as error:
        parent.send(str(error))


def run_workers(count: int, work: Work, on_ready: Callable[[], None]) -> None:
    """Return when all have stopped. If one dies the others are stopped too, so that a supervisor starts all anew."""
    context, is_stopping = multiprocessing.get_context("spawn"), False
    pipes = [context.Pipe(duplex=False) for _ in range(count)]
    workers = [context.Process(target=_run_worker, args=(work, sender)) for _, sender in pipes]

    def pass_on(number: int, _: object = None) -> None:
        nonlocal is_stopping
        is_stopping = is_stopping or number == signal.SIGTERM
        for pid in (worker.pid for worker in workers if worker.pid and worker.is_alive()):
            os.kill(pid, number)

    with TemporaryDirectory() as folder:
        os.environ[SHARED_FOLDER] = folder
        os.environ.setdefault("OMP_NUM_THREADS", str(max((os.cpu_count() or 1) // count, 1)))
        signal.signal(signal.SIGTERM, pass_on)
        try:
            for worker, (_, sender) in zip(workers, pipes, strict=True):
                worker.start()
                sender.close()
            with suppress(EOFError):  # a worker has died
                if fault := next(filter(None, (receiver.recv() for receiver, _ in pipes)), None):
                    raise UsageError(fault)
                if hasattr(signal, "SIGHUP"):
                    signal.signal(signal.SIGHUP, pass_on)
                on_ready()
                wait([worker.sentinel for worker in workers])
            if not is_stopping:
                raise OSError("A worker process has ended, so the server stops.")
        finally:
            del os.environ[SHARED_FOLDER]
            pass_on(signal.SIGTERM)
            for worker in filter(lambda worker: worker.pid, workers):
                worker.join()
