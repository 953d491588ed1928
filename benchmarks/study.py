"""Does pre-training help? Take a checkpoint and its plain backbone through the same tasks, with few labels.

    python benchmarks/study.py [runs/backbone]

The table goes into the results and into the checkpoint's model card. Scores are kept in the checkpoint's folder as they
come, so a study that was stopped goes on.
"""

import argparse
import json
import os
import re
import sys
import time
from fnmatch import fnmatch
from functools import cache
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from backbone import FOLDER
from figures import FEW_LABELS, STARTS, Measure, study_table
from measuring import hardware
from recording import record
from tasks import BENCHMARKS, Benchmark, run_todkit, write_files

import todkit
from todkit.corpora.splits import draw

TEST_DIALOGUES, DEV_TEXTS = 300, 1000
_SECTION = "## Against the plain backbone"
_METHOD = """\
A cell is the mean and the standard deviation over seeds ({}), which draw the labelled examples and seed training.
Both columns use the same todkit heads and recipes. MultiWOZ is scored on 300 of its test dialogues, and the rest on
their whole test sets."""


@cache
def data_of(name: str) -> Benchmark:
    data = BENCHMARKS[name]()
    if data.job == "intent":  # its dev data chooses the out-of-scope threshold
        return data._replace(dev=draw(data.dev, DEV_TEXTS, 0)[0])
    return data._replace(dev=data.dev[:10], test=draw(data.test, TEST_DIALOGUES, 0)[0])


def fine_tune(measure: Measure, model: str, seed: int, recipe: str) -> dict[str, float]:
    """The test scores, and the minutes that training took."""
    data = data_of(measure.benchmark)
    words = [f"--model={model}", f"--seed={seed}", f"--recipe={recipe}", "--without_closing_turn", "--save_strategy=no"]
    if data.job == "intent":
        words.append(f"--shots={measure.labels}")
    else:
        data = data._replace(train=draw(data.train, measure.labels, seed)[0])
    with TemporaryDirectory() as files:
        report = run_todkit(["train", *write_files(data, Path(files), True), f"--output_dir={files}/model", *words])
    return report["test"]["after"] | {"minutes": report["minutes"]}


def add_to_card(card: Path, table: str, seeds: list[int]) -> None:
    """Without the mark of a generated card, a push keeps this one."""
    text = re.sub(rf"(?s)<!-- todkit .*?-->\n|{_SECTION}.*?(?=## Limits)", "", card.read_text(encoding="utf-8"))
    section = f"{_SECTION}\n\n{table}\n\n{_METHOD.format(', '.join(map(str, seeds)))}"
    card.write_text(text.replace("## Limits", f"{section}\n\n## Limits"), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkpoint", nargs="?", type=Path, default=FOLDER)
    parser.add_argument("--recipe", choices=("fast", "paper"), default="fast")
    parser.add_argument("--only", default="*", metavar="PATTERN", help="the runs whose names match, as in 'hwu64-*'")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    options = parser.parse_args()
    if "TODKIT_DATA" not in os.environ:
        print("The model card gets no table of tasks: TODKIT_DATA does not name a folder with their corpora.")
        return
    folder = options.checkpoint
    kept = folder / "_study" / options.recipe  # a push leaves out names that start with _
    kept.mkdir(parents=True, exist_ok=True)
    models = dict(zip(STARTS, (todkit.get_recipe("pretrain", options.recipe).backbone, folder), strict=True))
    runs = {
        f"{each.name}-{start}-{seed}": (each, start, seed)
        for seed, each, start in product(options.seeds, FEW_LABELS, STARTS)
    }
    for name, (measure, start, seed) in runs.items():
        if fnmatch(name, options.only) and not (kept / name).exists():
            began = time.process_time()
            scores = fine_tune(measure, str(models[start]), seed, options.recipe)
            (kept / name).write_text(json.dumps(scores | {"cpu_minutes": (time.process_time() - began) / 60}))
            print(name, scores[measure.metric], file=sys.stderr)
    if all((kept / name).exists() for name in runs):
        found = {name: json.loads((kept / name).read_text()) for name in runs}
        minutes = sum(each.pop("cpu_minutes") for each in found.values())
        typed = ["--seeds", *map(str, options.seeds), *["--recipe=paper"] * (options.recipe == "paper")]
        record(f"study/{folder.name}", found, options.seeds, hardware(), minutes, typed)
        add_to_card(folder / "README.md", study_table(found), options.seeds)


if __name__ == "__main__":
    main()
