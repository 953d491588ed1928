"""Train and score one task on its published benchmark, with `todkit train`. Records one result for each seed.

    python -m benchmarks.understanding.tasks multiwoz-dst
    python -m benchmarks.understanding.tasks multiwoz-dst-843
    python -m benchmarks.understanding.tasks clinc150 --shots 10 --seeds 1 2 3
    python -m benchmarks.understanding.tasks woz --paper_head --max_minutes 5

--paper_head takes the paper's head, pooling and attention, and gives them the fast recipe's backbone and optimizer.
--dev_only leaves the test set alone. Other flags go to `todkit train`, where --max_minutes counts CPU time.
"""

import argparse
import contextlib
import io
import json
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import todkit
from benchmarks.measuring import corpus_path, hardware, limits_on_cpu_time
from benchmarks.recording import named_by_arguments, record
from todkit.cli.main import main as todkit_main
from todkit.corpora.splits import draw
from todkit.dialogue import Record

Records = Sequence[Record]

MULTIWOZ_DOMAINS = ("attraction", "hotel", "restaurant", "taxi", "train")
TENTH = 843  # of MultiWOZ's training split
TABLES = {"dst": "state", "entities": "entities"}  # the other jobs share one


class Benchmark(NamedTuple):
    job: str
    train: Records
    dev: Records
    test: Records
    ontology: dict[str, list[str]] | None = None


def read(relative: str, split: str | None = None) -> Records:
    return list(todkit.load_dialogues(corpus_path(relative), split))


def in_five_domains(slots: dict[str, Any]) -> dict[str, Any]:
    return {slot: value for slot, value in slots.items() if slot.startswith(MULTIWOZ_DOMAINS)}


def read_multiwoz(relative: str) -> Records:
    records = read(relative)
    for message in (message for each in records for message in each["messages"] if "state" in message):
        message["state"] = in_five_domains(dict(message["state"]))
    return records


def multiwoz(job: str) -> Benchmark:
    """The training split has no acts here, so the first dialogues of the dev split stand in for a tenth of it."""
    labelled, test = read_multiwoz("multiwoz21/val.json.xz"), read_multiwoz("multiwoz21/test.json.xz")
    train = read("multiwoz22/text") if job == "response" else labelled[:TENTH]
    ontology = in_five_domains(todkit.read_ontology(corpus_path("multiwoz21/ontology.json")))
    return Benchmark(job, train, labelled[TENTH:], test, ontology if job == "dst" else None)


def multiwoz_states(count: int | None = None) -> Benchmark:
    """On the rebuilt training split, or on that many of its dialogues."""
    train = read_multiwoz("multiwoz21_train/train.json.xz")
    return multiwoz("dst")._replace(train=draw(train, count, 0)[0] if count else train)


def banking() -> Benchmark:
    """It has no dev split, so some training texts are held out."""
    dev, train = draw(read("banking77", "train"), 1000, 0)
    return Benchmark("intent", train, dev, read("banking77", "test"))


def restaurants() -> Benchmark:
    """It has no dev split, so some training texts are held out."""
    dev, train = draw(read("restaurants8k/train_0.json.xz"), 400, 0)
    return Benchmark("entities", train, dev, read("restaurants8k/test.json.xz"))


def official(job: str, corpus: str, ontology: str | None = None) -> Benchmark:
    train, dev, test = (read(corpus, split) for split in ("train", "dev", "test"))
    return Benchmark(job, train, dev, test, todkit.read_ontology(corpus_path(ontology)) if ontology else None)


BENCHMARKS: dict[str, Callable[[], Benchmark]] = {
    "clinc150": lambda: official("intent", "clinc150/data/data_full.json.xz"),
    "banking77": banking,
    "hwu64": lambda: official("intent", "hwu64"),
    "woz": lambda: official("dst", "woz2", "woz2/ontology_dstc2_en.json"),
    "multiwoz-dst": multiwoz_states,
    "multiwoz-dst-843": lambda: multiwoz_states(TENTH),
    "snips": lambda: official("entities", "snips"),
    "restaurants8k": restaurants,
    "multiwoz-acts": lambda: multiwoz("acts"),
    "multiwoz-next-acts": lambda: multiwoz("next-acts"),
    "multiwoz-response": lambda: multiwoz("response"),
}


def write_files(benchmark: Benchmark, folder: Path, with_test: bool) -> list[str]:
    """Write the benchmark's files, and return the words of the command that name them."""
    for split in ("train", "dev", "test"):
        lines = (json.dumps(each | {"split": split}) + "\n" for each in getattr(benchmark, split))
        (folder / f"{split}.jsonl").write_text("".join(lines), encoding="utf-8")
    words = [benchmark.job, f"{folder}/train.jsonl", f"--eval_data={folder}/dev.jsonl"]
    if benchmark.ontology:
        (folder / "ontology.json").write_text(json.dumps(benchmark.ontology), encoding="utf-8")
        words.append(f"--ontology={folder}/ontology.json")
    return words + [f"--test_data={folder}/test.jsonl"] * with_test


def run_todkit(words: list[str]) -> dict[str, Any]:
    """Run a command in this process, and return the report that it prints."""
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed):
        if status := todkit_main(words):
            sys.exit(status)
    return json.loads(printed.getvalue())


def paper_head_flags(job: str) -> list[str]:
    fast, paper = todkit.get_recipe(job, "fast"), todkit.get_recipe(job, "paper")
    kept = ("next_acts", "max_context_length", "hidden_dropout_prob", "attention_probs_dropout_prob")
    settings = {name: value for name, value in paper.config.items() if name not in kept}
    if fast.config["turn_causal"] and job != "intent":  # a batch now counts turns, not dialogues
        settings["per_device_train_batch_size"] = 8
    return [f"--{name}={value}" for name, value in (settings | {"learn_from_label_names": False}).items()]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("benchmark", choices=BENCHMARKS)
    parser.add_argument("--seeds", type=int, nargs="+", default=[42])
    parser.add_argument("--dev_only", action="store_true")
    parser.add_argument("--paper_head", action="store_true")
    parser.add_argument("--output_dir", help="keep the last seed's model there")
    options, flags = parser.parse_known_args()
    switches = [name for name in ("paper_head", "dev_only") if getattr(options, name)]
    typed = [options.benchmark, *(f"--{name}" for name in switches), *flags]  # a local folder is nobody's business
    typed += ["--seeds", *map(str, options.seeds)] * (options.seeds != [42])
    with TemporaryDirectory() as folder, limits_on_cpu_time():
        benchmark = BENCHMARKS[options.benchmark]()
        words = write_files(benchmark, Path(folder), not options.dev_only)
        words += paper_head_flags(benchmark.job) if options.paper_head else []
        words += [
            f"--output_dir={options.output_dir or f'{folder}/model'}",
            "--overwrite_output_dir",
            "--max_candidates=100",
        ]
        words += ["--per_device_eval_batch_size=16"]
        for seed in options.seeds:
            start = time.process_time()
            report = run_todkit(["train", *words, f"--seed={seed}", *flags])
            metrics = {name: report[name] for name in ("steps", "minutes")}
            metrics |= {split: report[split]["after"] for split in ("dev", "test") if split in report}
            name = named_by_arguments(
                f"{TABLES.get(benchmark.job, 'tasks')}/{options.benchmark}", [*switches, *flags, str(seed)]
            )
            record(name, metrics, seed, hardware(), (time.process_time() - start) / 60, typed)


if __name__ == "__main__":
    main()
