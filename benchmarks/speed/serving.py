"""Load `todkit serve` on loopback, beside a plain FastAPI route around the same pipelines.

    python -m benchmarks.speed.serving
    python -m benchmarks.speed.serving --clients 8 --sessions 8 --conversations 40 --overload 0        a quick look

The models are MiniLM with untrained heads. A tracker answers conversations of ten user turns, and each request carries
its history. An intent model answers single texts, where no cache helps. No request is sent twice to one server.
Each server has one core, the same one, and they take turns on it. The clients run on the other cores.
The long run that watches memory has turns of about four words, to keep it short.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from math import log
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.parse import urlsplit

import psutil
import torch

import todkit
from benchmarks.measuring import hardware
from benchmarks.recording import minutes_so_far, named_by_arguments, record
from todkit.dialogue import Json
from todkit.modeling_tod.heads.carryover import NUM_AGES

USER_TURNS, SLOTS, VALUES, INTENTS = 10, 30, 60, 150  # about SGD's, MultiWOZ's and CLINC150's
MAX_WAITING = 64
TOLERANCE = 1e-4  # in a score

PLAIN = """
import sys, fastapi, todkit, uvicorn
from pathlib import Path
from todkit.serving.listening import address_of, listen

app, pipes = fastapi.FastAPI(), {Path(folder).name: todkit.load(folder) for folder in sys.argv[1:]}

@app.post("/v1/answer")
def answer(body: dict):
    return pipes[body["model"]](body.get("text") or body["messages"])

listener = listen("127.0.0.1", 0)
print(address_of(listener), flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
"""

Dialogue = list[dict[str, str]]
Session = list[Json]  # the bodies that one client sends, each after the answer to the one before
Figures = dict[str, float]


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
def started(core: int | None, *words: str, checkout: Path | None = None) -> Iterator[Server]:
    environment = os.environ | {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    environment |= {"PYTHONPATH": str(checkout)} if checkout else {}
    environment.pop("TODKIT_TOKEN", None)
    with subprocess.Popen(
        [sys.executable, *words], stdout=subprocess.PIPE, text=True, env=environment, cwd=checkout
    ) as process:
        try:
            if core is not None:
                os.sched_setaffinity(process.pid, {core})
            if not process.stdout or not (port := urlsplit(process.stdout.readline().strip()).port):
                sys.exit("A server did not start.")
            yield Server(psutil.Process(process.pid), port)
        finally:
            process.terminate()


class Traffic:
    """Random words that are one token each, in turns as long as those of SGD and MultiWOZ."""

    def __init__(self, tokenizer: todkit.TodBertTokenizer, seed: int) -> None:
        self.random = random.Random(seed)
        self.words = sorted(word for word in tokenizer.get_vocab() if word.isascii() and word.isalpha())[::10]

    def text(self, usual: int = 11) -> str:
        return " ".join(
            self.random.choices(self.words, k=1 + min(int(self.random.lognormvariate(log(usual), 0.5)), 60))
        )

    def dialogue(self, user_words: int = 11, assistant_words: int = 15) -> Dialogue:
        usual = {"user": user_words, "assistant": assistant_words}
        return [{"role": role, "content": self.text(usual[role])} for role in ([*usual] * USER_TURNS)[:-1]]

    def sessions(self, kind: str, count: int) -> list[Session]:
        if kind == "texts":
            return [[{"model": "intent", "text": self.text()} for _ in range(USER_TURNS)] for _ in range(count)]
        return [session_of("state", self.dialogue()) for _ in range(count)]


def session_of(model: str, dialogue: Dialogue) -> Session:
    return [{"model": model, "messages": dialogue[:end]} for end in range(1, len(dialogue) + 1, 2)]


def save_models(backbone: str, tokenizer: todkit.TodBertTokenizer, words: list[str], folder: Path) -> list[str]:
    values = {f"slot {words[slot]}": words[slot * VALUES :][:VALUES] for slot in range(SLOTS)}
    tracker = todkit.TodBertForDST.from_backbone(
        backbone, tokenizer, **todkit.get_recipe("dst").config, ontology=values
    )
    # A new tracker writes nothing, and empty states would all be equal. This one writes a slot or two at most turns.
    tracker.state_dict()["head.scorer.biases.bias"][5 : 5 + NUM_AGES] += 0.45
    fields = {**todkit.get_recipe("intent").config, "labels": words[:INTENTS]}
    intent = todkit.TodBertForIntentRecognition.from_backbone(backbone, tokenizer, **fields)
    intent.state_dict()["head.weight"].normal_()
    for name, model in (("state", tracker), ("intent", intent)):
        model.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
    return [str(folder / "state"), str(folder / "intent")]


def is_same(first: object, second: object) -> bool:
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(is_same(first[key], second[key]) for key in first)
    return (
        abs(first - second) < TOLERANCE if isinstance(first, float) and isinstance(second, float) else first == second
    )


def agreement(outcomes: Sequence[Outcome], expected: Sequence[object]) -> Figures:
    """Only distinct answers would show that two were crossed."""
    right = sum(
        ours.status == 200 and is_same(ours.answer, true) for ours, true in zip(outcomes, expected, strict=True)
    )
    distinct = len({json.dumps(each) for each in expected})
    return {"requests": len(outcomes), "wrong": len(outcomes) - right, "distinct_answers": distinct}


def compare(servers: Mapping[str, Server], sessions: list[Session], clients: int) -> Figures:
    """The servers take turns at each round of sessions, so that a busy machine slows them alike."""
    outcomes: dict[str, list[Outcome]] = {name: [] for name in servers}
    seconds, cpu_before = dict.fromkeys(servers, 0.0), {name: server.cpu_seconds for name, server in servers.items()}
    for first in range(0, len(sessions), 2 * clients):
        for name, server in servers.items():
            start = time.perf_counter()
            outcomes[name] += server.load(sessions[first : first + 2 * clients], clients)
            seconds[name] += time.perf_counter() - start
    figures = agreement(outcomes["todkit"], [each.answer for each in outcomes["plain"]])
    count = figures["requests"]
    for name, server in servers.items():
        waits = statistics.quantiles([1000 * each.seconds for each in outcomes[name]], n=20)
        figures |= {f"{name}_requests_a_second": count / seconds[name], f"{name}_median_ms": waits[9]}
        figures |= {
            f"{name}_p95_ms": waits[18],
            f"{name}_cpu_ms": 1000 * (server.cpu_seconds - cpu_before[name]) / count,
        }
    for measure in ("requests_a_second", "median_ms", "p95_ms", "cpu_ms"):
        figures[f"{measure}_ratio"] = figures[f"todkit_{measure}"] / figures[f"plain_{measure}"]
    return figures


def endure(server: Server, folders: list[str], dialogues: list[Dialogue], clients: int) -> Figures:
    """Resident memory after each tenth of the conversations, of which a quarter go to the tracker."""
    pipes = {Path(folder).name: todkit.load(folder, device="cpu") for folder in folders}
    asked = [("intent" if number % 4 else "state", dialogue) for number, dialogue in enumerate(dialogues)]
    outcomes: list[Outcome] = []
    figures: Figures = {}
    with ThreadPoolExecutor(1) as beside:  # the pipelines answer every turn meanwhile, as nothing is timed
        references = [beside.submit(pipes[model], dialogue, every_turn=True) for model, dialogue in asked]
        for tenth in range(1, 11):
            part = asked[len(asked) * (tenth - 1) // 10 : len(asked) * tenth // 10]
            outcomes += server.load([session_of(*each) for each in part], clients)
            figures[f"megabytes_at_{10 * tenth}_percent"] = server.process.memory_info().rss / 2**20
    turns = [turn for reference in references for turn in reference.result()["turns"]]
    expected = [{key: value for key, value in turn.items() if key != "turn"} for turn in turns]
    return agreement(outcomes, expected) | figures


def overload(servers: Mapping[str, Server], sessions: list[Session]) -> Figures:
    """Every client sends at once, and goes on after a refusal."""
    bodies = [body for session in sessions for body in session]
    outcomes = servers["todkit"].load(sessions, len(sessions))
    statuses, served = (
        Counter(each.status for each in outcomes),
        [n for n, each in enumerate(outcomes) if each.status == 200],
    )
    expected = [each.answer for each in servers["plain"].play([bodies[number] for number in served])]
    refusals = [1000 * each.seconds for each in outcomes if each.status == 503]
    return {
        "clients": len(sessions),
        "max_waiting": MAX_WAITING,
        "answered": statuses[200],
        "refused": statuses[503],
        "lost": len(outcomes) - statuses[200] - statuses[503],
        "wrong": agreement([outcomes[number] for number in served], expected)["wrong"],
        "refusal_median_ms": statistics.median(refusals or [0]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--backbone", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--sessions", type=int, default=32, help="timed conversations, and tens of single texts")
    parser.add_argument("--conversations", type=int, default=2000, help="for the memory; 0 to leave that out")
    parser.add_argument("--overload", type=int, default=256, metavar="CLIENTS", help="0 to leave that out")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(options.seed)
    cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    core = cores.pop() if cores else None
    if cores:
        os.sched_setaffinity(0, cores)
    tokenizer = todkit.TodBertTokenizer.from_pretrained(options.backbone)
    traffic = Traffic(tokenizer, options.seed)
    results: dict[str, Figures] = {}
    with TemporaryDirectory() as folder:
        models = save_models(options.backbone, tokenizer, traffic.words, Path(folder))
        command = ["-m", "todkit", "serve", *models, "--port", "0", "--max_waiting", str(MAX_WAITING)]
        with started(core, "-c", PLAIN, *models) as plain, started(core, *command) as ours:
            servers = {"plain": plain, "todkit": ours}
            for kind, share in (("conversations", 8), ("texts", 2)):  # one client gets that fraction of the sessions
                compare(servers, traffic.sessions(kind, 1), 1)  # to warm up
                for clients, count in ((options.clients, options.sessions), (1, -(-options.sessions // share))):
                    results[f"{kind}_{clients}"] = compare(servers, traffic.sessions(kind, count), clients)
            if options.overload:
                results["overload"] = overload(
                    servers, [each[:3] for each in traffic.sessions("texts", options.overload)]
                )
            if options.conversations:
                dialogues = [traffic.dialogue(3, 3) for _ in range(options.conversations)]
                results["memory"] = endure(ours, models, dialogues, options.clients)
    rounded = {name: {key: round(value, 2) for key, value in each.items()} for name, each in results.items()}
    record(named_by_arguments("serving/run"), rounded, options.seed, hardware(), minutes_so_far())


if __name__ == "__main__":
    main()
