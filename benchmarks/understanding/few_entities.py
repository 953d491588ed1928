"""Span F1 of `train entities` from few examples.

    python -m benchmarks.understanding.few_entities hotels insurance restaurants --seeds 1 2 3 [--plain] [--dev]

--plain is MiniLM with swapped entities only: no typos, made-up values, value features or least probability.
--dev scores other data of each kind, on which the recipe was chosen.
"""

import argparse
import json
import time
from tempfile import TemporaryDirectory
from typing import Any

import todkit
from benchmarks.measuring import hardware
from benchmarks.recording import record
from benchmarks.understanding.tasks import Records, read
from todkit.corpora.splits import draw
from todkit.evaluation.tasks.entities import EntitiesEvaluator

MINILM = {"model": "sentence-transformers/all-MiniLM-L6-v2"}
PLAIN = {
    **MINILM,
    **{"typo_probability": 0.0, "invent_probability": 0.0, "value_features": False, "min_span_probability": 0.0},
}


def hotels(is_dev: bool, seed: int) -> tuple[Records, Records]:
    """Four of NLU++'s folds and the other six. Banking's folds are twice as large."""
    folds = [read(f"nlupp/{'banking' if is_dev else 'hotels'}/fold{(n + 3 * seed) % 10}.json") for n in range(10)]
    train, test = ([each for fold in part for each in fold] for part in (folds[: 2 if is_dev else 4], folds[4:]))
    return train, test


def insurance(is_dev: bool, seed: int) -> tuple[Records, Records]:
    train, test = (read(f"multidogo/insurance/{split}.tsv.xz") for split in ("train", "dev" if is_dev else "test"))
    return draw(train, 100, seed)[0], test


def restaurants(is_dev: bool, seed: int) -> tuple[Records, Records]:
    train = read("restaurants8k/train_5.json.xz")
    if not is_dev:
        return train, read("restaurants8k/test.json.xz")
    return train, draw([each for each in read("restaurants8k/train_0.json.xz") if each not in train], 1000, 0)[0]


def main() -> None:
    parts = {each.__name__: each for each in (hotels, insurance, restaurants)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--plain", action="store_true")
    parser.add_argument("--dev", action="store_true")
    parser.add_argument("--flags", type=json.loads, default={}, help="more of todkit.train's, as JSON")
    options = parser.parse_args()
    flags: dict[str, Any] = (PLAIN if options.plain else {}) | options.flags
    for seed, name in ((seed, name) for seed in options.seeds for name in options.parts):
        start, (train, test) = time.process_time(), parts[name](options.dev, seed)
        with TemporaryDirectory() as folder:
            examples = [{**each, "split": None} for each in train]
            own = MINILM | flags if name == "restaurants" else flags  # the starter has seen all of its labels
            pipe = todkit.train("entities", examples, folder, seed=seed, disable_tqdm=True, **own)
        evaluator = EntitiesEvaluator(pipe.model.config)
        figures = evaluator.metrics(evaluator.answer(pipe.predictor, test), pipe.predictor)
        switches = [f"--{each}" for each in ("plain", "dev") if getattr(options, each)]
        words = [name, f"--seeds={seed}", *switches, *[f"--flags={json.dumps(options.flags)}"] * bool(options.flags)]
        run = f"{name}{'_dev' * options.dev}-{'plain' if options.plain else 'fast'}-{seed}"
        minutes = (time.process_time() - start) / 60
        record(
            f"few_entities/{run}",
            {key: round(each, 2) for key, each in figures.items()},
            seed,
            hardware(),
            minutes,
            words,
        )


if __name__ == "__main__":
    main()
