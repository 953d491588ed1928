"""Seconds from loaded data to the end of the first step, at 1,000 dialogues and at 100,000.

    python benchmarks/start.py pretrain   MultiWOZ
    python benchmarks/start.py intent     BANKING77

Each size runs in a fresh process under the `fast` recipe, on the corpus shuffled and repeated as often as needed.
The time covers building the Trainer and training one step. It leaves out imports and loading the model.
"""

import argparse
import json
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from measuring import corpus_path, hardware, in_fresh_process, now
from recording import minutes_so_far, record
from transformers import TrainerCallback

import todkit
from todkit.dialogue import Record
from todkit.jobs import JOBS

CORPORA = {"pretrain": "multiwoz22/text", "intent": "banking77"}
SEED, SIZES, REPEATS = 0, (1_000, 100_000), 3


def first_step_seconds(name: str, file: Path, dev: list[Record]) -> float:
    job, recipe, dialogues = JOBS[name], todkit.get_recipe(name), todkit.load_dialogues(file)
    tokenizer = job.tokenizer().from_pretrained(recipe.backbone)
    model, trainer_class = job.model().from_backbone(recipe.backbone, tokenizer, **recipe.config), job.trainer()
    ends: list[float] = []

    class Stopwatch(TrainerCallback):
        def on_step_end(self, *_: object, **__: object) -> None:
            ends.append(now())

    with TemporaryDirectory() as folder:
        args = trainer_class.arguments_class(folder, max_steps=1, save_strategy="no", seed=SEED, **recipe.arguments)
        start = now()
        trainer_class(model, args, None, dialogues, dev, tokenizer, callbacks=[Stopwatch]).train()
    return ends[0] - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=CORPORA)
    name = parser.parse_args().job
    records = list(todkit.load_dialogues(corpus_path(CORPORA[name])).shuffle(seed=SEED))
    lines, seconds = [json.dumps({"messages": each["messages"]}) + "\n" for each in records[50:]], {}
    with TemporaryDirectory() as folder:
        for size in SIZES:
            file = Path(folder, f"{size}.jsonl")
            file.write_text("".join(islice(cycle(lines), size)), encoding="utf-8")
            seconds[size] = median(
                in_fresh_process(first_step_seconds, name, file, records[:50]) for _ in range(REPEATS)
            )
    figures = {f"seconds_at_{size}": round(each, 2) for size, each in seconds.items()}
    ratio = round(seconds[SIZES[1]] / seconds[SIZES[0]], 2)
    record(f"start/{name}", figures | {"ratio": ratio}, SEED, hardware(), minutes_so_far())


if __name__ == "__main__":
    main()
