"""Does pre-training on task-oriented dialogue help? Pre-trains "mlm" and "jnt" from the plain backbone.

    python benchmarks/study.py --work_dir study

Runs whose result is recorded are skipped, and an interrupted pre-training resumes. Several copies of the command share
the runs between them.
"""

import argparse
import fcntl
import json
import time
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from measuring import hardware
from recording import path_of, record
from tasks import Benchmark, multiwoz, read, run_todkit, write_files

from todkit.corpora.splits import without_overlap
from todkit.trainers.output_folder import step_checkpoints

CORPORA = (
    *("sgd/train", "multiwoz22/text", "taskmaster/TM-4-2024", "woz2", "camrest676"),
    *("dstc2/dstc2-clean", "gsim", "kvret"),
)
OBJECTIVES = {"mlm": ["--rcl_weight=0"], "jnt": []}
PRETRAINING = ["--max_steps=2000", "--eval_steps=250", "--save_steps=250", "--max_eval_dialogues=100"]
PRETRAINING_SEED = 42

Run = Callable[[], dict[str, Any]]


def pretraining_data() -> Benchmark:
    """The training split of every corpus, less what also occurs in any dev or test set."""
    records, held_out = [each for corpus in CORPORA for each in read(corpus)], multiwoz("dst")
    train = [each for each in records if each.get("split") in (None, "train")]
    others = (each for each in records if each.get("split") not in (None, "train"))
    unseen = without_overlap(train, chain(others, held_out.train, held_out.dev, held_out.test))
    return Benchmark("pretrain", [{"messages": each["messages"]} for each in unseen], held_out.dev, [])


def pretrain(name: str, work: Path, flags: list[str]) -> dict[str, Any]:
    data, folder, files = pretraining_data(), work / name, work / f"{name}-data"
    files.mkdir(exist_ok=True)
    words = [*write_files(data, files, with_test=False), f"--output_dir={folder}", f"--seed={PRETRAINING_SEED}"]
    words += ["--resume_from_checkpoint"] * bool(step_checkpoints(folder))
    report = run_todkit([*words, *PRETRAINING, *OBJECTIVES[name], *flags])
    history = json.loads((folder / "trainer_state.json").read_text())["log_history"]
    curve = {entry["step"]: round(entry["eval_1_of_100"], 2) for entry in history if "eval_1_of_100" in entry}
    return {"dialogues": len(data.train), "steps": report["steps"], "dev": report["dev"], "dev_1_of_100": curve}


def runs(work: Path, flags: list[str]) -> Iterator[tuple[str, int, Run]]:
    """Each run's name, seed and work."""
    for name in OBJECTIVES:
        yield f"pretrain-{name}", PRETRAINING_SEED, partial(pretrain, name, work, flags)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--work_dir", type=Path, default=Path("study"), help="for checkpoints and data files")
    parser.add_argument("--only", default="*", metavar="PATTERN", help="the runs whose names match")
    parser.add_argument("--cpu_bf16", action="store_true", help="for a CPU that has bf16 instructions")
    options = parser.parse_args()
    flags = ["--bf16", "--use_cpu"] * options.cpu_bf16
    options.work_dir.mkdir(parents=True, exist_ok=True)
    for name, seed, run in runs(options.work_dir, flags):
        if not fnmatch(name, options.only):
            continue
        with (options.work_dir / f"{name}.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            if not path_of(f"study/{name}").exists():
                start = time.process_time()
                metrics = run()
                words = ["--only", name, *["--cpu_bf16"] * options.cpu_bf16]
                record(f"study/{name}", metrics, seed, hardware(), (time.process_time() - start) / 60, words)


if __name__ == "__main__":
    main()
