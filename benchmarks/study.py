"""Does pre-training on task-oriented dialogue help, and most with few labels?

    python benchmarks/study.py                      MiniLM and the fast recipes, for a CPU
    python benchmarks/study.py --settings paper     BERT-base and the paper's recipes, for a GPU

It pre-trains "mlm" and "jnt", then takes them and the plain backbone through the four tasks and through linear probes.
"blend" is jnt with the fast recipe's `backbone_share`.
Runs whose result is recorded are skipped, and an interrupted pre-training resumes. Several copies of the command share
the runs between them.
"""

import argparse
import fcntl
import json
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from functools import cache, partial
from itertools import chain, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import probes
import torch
from figures import SEEDS, STARTS
from measuring import DEVICE, hardware
from recording import path_of, record
from tasks import BENCHMARKS, TENTH, Benchmark, multiwoz, read, run_todkit, write_files

import todkit
from todkit.corpora.records import to_record
from todkit.corpora.splits import draw, without_overlap
from todkit.trainers.blending import blend, weights_of
from todkit.trainers.output_folder import whole_checkpoints

CORPORA = (
    *("sgd/train", "multiwoz22/text", "taskmaster/TM-4-2024", "woz2", "camrest676"),
    *("dstc2/dstc2-clean", "gsim", "kvret"),
)
OBJECTIVES = {"mlm": ["--rcl_weight=0"], "jnt": []}
SHARES = (0.0, 0.25, 0.5, 1.0)  # of the backbone in a blend, compared on dev data
PRETRAINING_SEED = 42


class Settings(NamedTuple):
    results: str  # a folder of `results/`
    recipe: str
    pretraining: list[str]
    shots: tuple[int, ...]
    dialogues: tuple[int, ...]
    test_dialogues: int


SETTINGS = {
    "laptop": Settings(
        "study",
        "fast",
        ["--max_steps=2000", "--eval_steps=250", "--save_steps=250", "--max_eval_dialogues=100"],
        shots=(1, 10),
        dialogues=(21, 84),
        test_dialogues=300,
    ),
    "paper": Settings("study-paper", "paper", [], shots=(1, 10, 100), dialogues=(84, 422, 843), test_dialogues=1000),
}


def pretraining_data() -> Benchmark:
    """The training split of every corpus, less what also occurs in any dev or test set."""
    records, held_out = [each for corpus in CORPORA for each in read(corpus)], multiwoz("dst")
    train = [each for each in records if each.get("split") in (None, "train")]
    others = (each for each in records if each.get("split") not in (None, "train"))
    unseen = without_overlap(train, chain(others, held_out.train, held_out.dev, held_out.test))
    return Benchmark("pretrain", [to_record(each["messages"]) for each in unseen], held_out.dev, [])


@cache
def task_data(job: str, test_dialogues: int) -> Benchmark:
    """All of CLINC150, or MultiWOZ dialogues that pre-training has not seen."""
    if job == "intent":
        return BENCHMARKS["clinc150"]()
    data = multiwoz("dst" if job == "dst" else "acts")
    return data._replace(job=job, test=draw(data.test, test_dialogues, 0)[0])


@contextmanager
def locked(path: Path, wait: bool) -> Iterator[bool]:
    with path.open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            yield False
        else:
            yield True


class Study:
    def __init__(self, settings: Settings, work: Path, cpu_bf16: bool) -> None:
        self.settings, self.work, self.cpu_bf16 = settings, work, cpu_bf16
        self.flags = [f"--recipe={settings.recipe}", *["--bf16"] * cpu_bf16]
        self._encoder: tuple[str, probes.Encoder] | None = None

    def pretrain(self, name: str) -> dict[str, Any]:
        data, folder, files = pretraining_data(), self.work / name, self.work / f"{name}-data"
        files.mkdir(exist_ok=True)
        words = [*write_files(data, files, with_test=False), f"--output_dir={folder}", f"--seed={PRETRAINING_SEED}"]
        words += ["--resume_from_checkpoint" if whole_checkpoints(folder) else "--overwrite_output_dir"]
        report = run_todkit([*words, *self.settings.pretraining, *OBJECTIVES[name], "--backbone_share=0", *self.flags])
        history = json.loads((folder / "trainer_state.json").read_text())["log_history"]
        curve = {entry["step"]: round(entry["eval_1_of_100"], 2) for entry in history if "eval_1_of_100" in entry}
        return {"dialogues": len(data.train), "steps": report["steps"], "dev": report["dev"], "dev_1_of_100": curve}

    def checkpoint(self, start: str) -> str:
        """A start's name or folder. It is pre-trained now if the work folder lacks it."""
        if start.startswith("blend"):
            return self.blended(float(start[5:] or todkit.get_recipe("pretrain").arguments["backbone_share"]))
        if start not in OBJECTIVES:
            return str(todkit.get_recipe("pretrain", self.settings.recipe).backbone)
        with locked(self.work / f"pretrain-{start}.lock", wait=True):
            if not (self.work / start / "trainer_state.json").is_file():
                self.pretrain(start)
        return str(self.work / start)

    def blended(self, share: float) -> str:
        """What pre-training jnt with this `backbone_share` would have saved."""
        folder = self.work / f"blend{share}"
        with locked(self.work / f"blend{share}.lock", wait=True):
            if not (folder / "tokenizer.json").is_file():
                backbone = self.checkpoint("backbone")
                tokenizer = todkit.TodBertTokenizer.from_pretrained(backbone)
                model = todkit.TodBertForPreTraining.from_pretrained(self.checkpoint("jnt"))
                blend(model.bert, weights_of(todkit.TodBertModel.from_backbone(backbone, tokenizer)), share)
                model.save_pretrained(folder)
                tokenizer.save_pretrained(folder)
        return str(folder)

    def fine_tune(self, name: str, job: str, amount: int, start: str, seed: int) -> dict[str, Any]:
        few = f"--shots={amount}" if job == "intent" else f"--fraction={amount / TENTH}"
        words = [few, f"--model={self.checkpoint(start)}", f"--seed={seed}", f"--output_dir={self.work / name}"]
        words += ["--overwrite_output_dir", "--max_candidates=300", *self.flags]
        with TemporaryDirectory() as files:
            data = write_files(task_data(job, self.settings.test_dialogues), Path(files), with_test=True)
            report = run_todkit(["train", *data, *words])
        kept = self.work / name if seed == SEEDS[0] else None
        for folder in (self.work / name).glob("checkpoint-*") if kept else [self.work / name]:
            shutil.rmtree(folder)
        return {"steps": report["steps"], "dev": report["dev"]["after"], "test": report["test"]["after"]}

    def frozen(self, start: str, measure: Callable[..., dict[str, Any]], *args: Any) -> dict[str, Any]:
        if self._encoder is None or self._encoder[0] != start:
            self._encoder = start, probes.Encoder(self.checkpoint(start), self.settings.recipe)
        with torch.autocast("cpu", enabled=self.cpu_bf16):
            return measure(self._encoder[1], *args)

    def probe(self, start: str, seed: int) -> dict[str, Any]:
        data = (task_data(job, self.settings.test_dialogues) for job in ("intent", "acts"))
        return self.frozen(start, probes.probe, *data, seed)

    def probe_on_dev(self, share: float) -> dict[str, Any]:
        data = (task_data(job, self.settings.test_dialogues) for job in ("intent", "acts"))
        return self.frozen(f"blend{share}", probes.probe, *(each._replace(test=each.dev) for each in data), SEEDS[0])

    def map(self, start: str) -> dict[str, Any]:
        return self.frozen(start, probes.reply_map, multiwoz("acts").test, SEEDS[0])

    def runs(self) -> Iterator[tuple[str, int, Callable[[], dict[str, Any]]]]:
        """Each run's name, seed and work."""
        for name in OBJECTIVES:
            yield f"pretrain-{name}", PRETRAINING_SEED, partial(self.pretrain, name)
        for seed, job in product(SEEDS, ("intent", "dst", "acts", "response")):
            for amount, start in product(self.settings.shots if job == "intent" else self.settings.dialogues, STARTS):
                name = f"{job}-{amount}-{start}-{seed}"
                yield name, seed, partial(self.fine_tune, name, job, amount, start, seed)
        for start in STARTS:
            yield from ((f"probe-{start}-{seed}", seed, partial(self.probe, start, seed)) for seed in SEEDS)
            yield f"map-{start}", SEEDS[0], partial(self.map, start)
        yield from ((f"share-{share}", SEEDS[0], partial(self.probe_on_dev, share)) for share in SHARES)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--settings", choices=SETTINGS, default="laptop")
    parser.add_argument("--work_dir", type=Path, help="for checkpoints and data files (default: under runs/)")
    parser.add_argument("--only", default="*", metavar="PATTERN", help="the runs whose names match")
    parser.add_argument("--cpu_bf16", action="store_true", help="for a CPU that has bf16 instructions")
    options = parser.parse_args()
    settings = SETTINGS[options.settings]
    study = Study(settings, options.work_dir or Path("runs", settings.results), options.cpu_bf16)
    study.work.mkdir(parents=True, exist_ok=True)
    chosen = ["--settings", options.settings] * (options.settings != "laptop") + ["--cpu_bf16"] * options.cpu_bf16
    clock = time.process_time if DEVICE.type == "cpu" else time.monotonic
    for name, seed, run in study.runs():
        if fnmatch(name, options.only):
            with locked(study.work / f"{name}.lock", wait=False) as is_ours:
                if is_ours and not path_of(result := f"{settings.results}/{name}").exists():
                    start = clock()
                    record(result, run(), seed, hardware(), (clock() - start) / 60, ["--only", name, *chosen])


if __name__ == "__main__":
    main()
