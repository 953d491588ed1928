"""Load 100,000 and then 1,000,000 dialogues from JSON Lines, each in a fresh process, and time `todkit inspect`.

Private memory is the peak of the process's anonymous pages, libraries included, which Linux reports. Pages of the Arrow
file are not in it: the system shares them and takes them back. This script does not import torch.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import todkit
from benchmarks.recording import minutes_so_far, named_by_arguments, record
from todkit.corpora.loading import read_sample


def write_dialogues(path: Path, count: int) -> None:
    """The embedded sample's openings over and over, each made distinct."""
    rests = [json.dumps(record["messages"][:4])[1:] for record in read_sample()]
    with path.open("w", encoding="utf-8") as file:
        for number in range(count):
            first = f'{{"role": "assistant", "content": "Your ticket is {number}."}}'
            file.write(f'{{"id": "{number}", "messages": [{first}, {rests[number % len(rests)]}}}\n')


def load(path: Path) -> dict[str, float]:
    import datasets  # noqa: F401  (its import is no part of loading)

    peak, done = 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while True:
            status = Path("/proc/self/status").read_text()
            peak = max(peak, int(status.partition("RssAnon:")[2].split()[0]))
            if done.wait(0.05):
                return

    watcher = threading.Thread(target=watch)
    watcher.start()
    report: dict[str, float] = {}
    for name in ("first", "again"):
        start, start_cpu = time.perf_counter(), time.process_time()
        report["dialogues"] = len(todkit.load_dialogues(path))
        report[f"{name}_seconds"] = round(time.perf_counter() - start, 2)
        report[f"{name}_cpu_seconds"] = round(time.process_time() - start_cpu, 2)
    done.set()
    watcher.join()
    return report | {"private_megabytes": round(peak / 2**10), "file_megabytes": round(path.stat().st_size / 2**20)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dialogues", type=int, default=100_000, help="the smaller size")
    count, runs = parser.parse_args().dialogues, []
    with TemporaryDirectory() as folder:
        os.environ["TODKIT_CACHE"], path = folder, Path(folder, "logs.jsonl")
        for size in (count, 10 * count):
            write_dialogues(path, size)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                runs.append(pool.submit(load, path).result())
        write_dialogues(path, 100)
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "todkit", "inspect", path], check=True, capture_output=True)
        inspect_seconds = round(time.perf_counter() - start, 2)
    compared = ("first_seconds", "first_cpu_seconds", "private_megabytes")
    ratios = {name: round(runs[1][name] / runs[0][name], 2) for name in compared}
    from benchmarks.measuring import hardware  # it imports torch, which the loading processes must not hold

    metrics = {"runs": runs, "ratios": ratios, "inspect_seconds": inspect_seconds}
    record(named_by_arguments("loading/run"), metrics, 0, hardware(), minutes_so_far())


if __name__ == "__main__":
    main()
