"""Start `todkit serve` on loopback, and play conversations to it."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import psutil

from todkit.dialogue import Json, Message

Session = list[dict[str, object]]  # the requests of one conversation, in order


class Outcome(NamedTuple):
    status: int  # 0 if no response came
    answer: Json
    seconds: float


class Server(NamedTuple):
    process: psutil.Process
    port: int

    @property
    def cpu_seconds(self) -> float:
        return sum(self.process.cpu_times()[:2])

    def play(self, session: Session) -> list[Outcome]:
        outcomes = []
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            for body in session:
                data, start = json.dumps(body).encode(), time.perf_counter()
                try:
                    connection.request("POST", "/v1/answer", data, {"Content-Type": "application/json"})
                    response = connection.getresponse()
                    status, answer = response.status, json.loads(response.read())
                except (OSError, HTTPException):
                    status, answer = 0, None
                outcomes.append(Outcome(status, answer, time.perf_counter() - start))
        return outcomes

    def load(self, sessions: Sequence[Session], clients: int) -> list[Outcome]:
        with ThreadPoolExecutor(clients) as pool:
            return [outcome for outcomes in pool.map(self.play, sessions) for outcome in outcomes]


@contextmanager
def started(*words: str, checkout: Path | None = None) -> Iterator[Server]:
    environment = os.environ | {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    environment |= {"PYTHONPATH": str(checkout)} if checkout else {}
    environment.pop("TODKIT_TOKEN", None)
    with subprocess.Popen(
        [sys.executable, *words], stdout=subprocess.PIPE, text=True, env=environment, cwd=checkout
    ) as process:
        try:
            if not process.stdout or not (port := urlsplit(process.stdout.readline().strip()).port):
                sys.exit("A server did not start.")
            yield Server(psutil.Process(process.pid), port)
        finally:
            process.terminate()


def session_of(model: str, dialogue: Sequence[Message]) -> Session:
    return [{"model": model, "messages": dialogue[:end]} for end in range(1, len(dialogue) + 1, 2)]
