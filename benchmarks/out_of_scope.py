"""Train intents on ten shots with no out-of-scope row in training or dev data, and measure what refusing costs.

    python benchmarks/out_of_scope.py --seeds 1 2 3

The cost is the in-scope test accuracy that is lost against `oos_threshold=-1`, which refuses nothing. BANKING77 has no
dev split, so `todkit train` holds one out of its training texts.
"""

import argparse
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import cast

from measuring import hardware
from recording import minutes_so_far, record
from tasks import Benchmark, Records, read, run_todkit, write_files

import todkit
from todkit.evaluation.labels import intent_metrics
from todkit.modeling_tod.answers import Answer

GIBBERISH = [
    "",
    " ",
    "fjdksla",
    "mnbv cxz",
    "pppppp",
    "!!!",
    "??",
    "wxyz qrst uvw",
    "a;sldkfj",
    "#$%&",
    "gh jk",
    "ztrq",
]


def in_scope(records: Records) -> Records:
    return [each for each in records if each["messages"][0]["intent"] != "oos"]


def measure(words: list[str], test: Records, seed: int, folder: str) -> dict[str, float]:
    run_todkit(["train", *words, "--shots=10", f"--seed={seed}", f"--output_dir={folder}/{seed}"])
    pipe, gold = todkit.load(f"{folder}/{seed}", batch_size=64), [each["messages"][0]["intent"] for each in test]

    def intents(inputs: Records | list[str], threshold: float | None = None) -> list[str]:
        return [str(each["intent"]) for each in cast(list[Answer], pipe(inputs, oos_threshold=threshold))]

    chosen, without = (intent_metrics(gold, intents(test, threshold)) for threshold in (None, -1))
    accuracy, most = (each.get("in_scope_accuracy", each["accuracy"]) for each in (chosen, without))
    figures = {"threshold": pipe.model.config.oos_threshold, "in_scope_accuracy": accuracy, "cost": most - accuracy}
    figures |= {"caught": chosen["oos_recall"]} if "oos_recall" in chosen else {}
    return figures | {"gibberish_caught": 100 * intents(GIBBERISH).count("oos") / len(GIBBERISH)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=[42])
    seeds, report = parser.parse_args().seeds, {}
    train, dev, test = (read("clinc150/data/data_full.json.xz", split) for split in ("train", "dev", "test"))
    benchmarks = {
        "CLINC150": Benchmark("intent", in_scope(train), in_scope(dev), test),
        "BANKING77": Benchmark("intent", read("banking77", "train"), [], read("banking77", "test")),
    }
    for name, benchmark in benchmarks.items():
        with TemporaryDirectory() as folder:
            words = write_files(benchmark, Path(folder), False)[: 3 if benchmark.dev else 2]
            runs = [measure(words, benchmark.test, seed, folder) for seed in seeds]
        report[name] = {key: round(fmean(run[key] for run in runs), 2) for key in runs[0]}
    record("out_of_scope/intents", report, seeds[0], hardware(), minutes_so_far())


if __name__ == "__main__":
    main()
