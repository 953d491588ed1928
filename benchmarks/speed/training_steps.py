"""Time whole steps of the `fast` recipes against another checkout, collation and optimizer included.

Each checkout runs the same `todkit` commands in a process of its own, on one thread. The two take turns step by step,
and only CPU time counts, so other work on the machine slows both alike.

    python -m benchmarks.speed.training_steps --against ../todkit-0.2.0
    python -m benchmarks.speed.training_steps --against ../todkit-0.2.0 --jobs schema --flags="--bf16 false"
"""

import argparse
import multiprocessing
import os
import shlex
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.measuring import corpus_path, hardware, peak_megabytes
from benchmarks.recording import ROOT, minutes_so_far, record

BACKBONE = "sentence-transformers/all-MiniLM-L6-v2"
WARM_UP_STEPS = 5


class Finished(BaseException):
    """Leaves a run that has been timed."""


def commands() -> dict[str, list[str]]:
    sgd = [corpus_path(f"sgd/train/dialogues_{number:03}.json.xz") for number in (1, 30, 59, 120)]
    schema = ["--schema", corpus_path("sgd/train/schema.json.gz")]
    return {
        "pretrain": ["pretrain", *sgd],
        "tracker": ["train", "dst", *sgd],
        "schema": ["train", "dst", *sgd, *schema],
        "all": ["train", "all", *sgd, *schema, "--heads=dst,acts,response"],
    }


def take_steps(checkout: str, runs: list[list[str]], parent: Connection) -> None:
    """Run these commands. Before each step, send the CPU time and memory so far, and wait to hear whether to go on."""
    sys.path.insert(0, checkout)
    from todkit.cli.main import main
    from todkit.trainers.dialogue_trainer import DialogueTrainer

    begin_step: Callable[..., object] = DialogueTrainer.get_batch_samples

    def wait_for_turn(*args: object) -> object:
        parent.send((time.process_time(), peak_megabytes()))
        if not parent.recv():
            raise Finished
        return begin_step(*args)

    with patch.multiple(DialogueTrainer, get_batch_samples=wait_for_turn, evaluate=lambda *_, **__: {}):
        for words in runs:
            with TemporaryDirectory() as folder, suppress(Finished):
                main([*words, f"--output_dir={folder}", "--disable_tqdm=true"])


def time_steps(workers: list[Connection], steps: int) -> list[tuple[float, float]]:
    """Return each worker's seconds for a step of its next command, and its peak megabytes so far."""
    marks = [[worker.recv()] for worker in workers]
    for _ in range(WARM_UP_STEPS + steps):
        for worker, own in zip(workers, marks, strict=True):
            worker.send(True)
            own.append(worker.recv())
    for worker in workers:
        worker.send(False)
    return [((own[-1][0] - own[WARM_UP_STEPS][0]) / steps, own[-1][1]) for own in marks]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--against", metavar="FOLDER", required=True, help="another checkout")
    parser.add_argument("--jobs", nargs="+", choices=commands(), default=list(commands()))
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--flags", type=shlex.split, default=[], help="more flags for every command")
    options = parser.parse_args()

    os.environ["OMP_NUM_THREADS"] = "1"
    context, workers = multiprocessing.get_context("spawn"), []
    runs = [[*commands()[job], f"--model={BACKBONE}", *options.flags] for job in options.jobs]
    for checkout in (str(ROOT), options.against):
        ours, theirs = context.Pipe()
        context.Process(target=take_steps, args=(checkout, runs, theirs), daemon=True).start()
        theirs.close()
        workers.append(ours)
    found = {}
    for job in options.jobs:
        (seconds, memory), (other, other_memory) = time_steps(workers, options.steps)
        figures = {"seconds": seconds, "other_seconds": other, "ratio": other / seconds}
        figures |= {"megabytes": memory, "other_megabytes": other_memory}
        found[job] = {name: round(each, 3) for name, each in figures.items()}
    typed = ["CHECKOUT" if word == options.against else word for word in sys.argv[1:]]
    record("speed/training_steps", found, 42, hardware(), minutes_so_far(), typed)


if __name__ == "__main__":
    main()
