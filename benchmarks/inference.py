"""Answer CLINC150's test set with one intent checkpoint in each number type and as ONNX, beside sentence-transformers.

    python benchmarks/inference.py --model runs/clinc150

The baseline is `SentenceTransformer.encode` in float32 on the checkpoint's backbone. Each system gets the same lists of
texts and the same batch size, on the CPU. They take turns in a rotating order, so that a busy machine slows them alike.
"""

import argparse
import random
import statistics
import time
from collections.abc import Callable, Mapping
from functools import partial
from tempfile import TemporaryDirectory

import torch
from measuring import corpus_path, hardware
from recording import minutes_so_far, record
from sentence_transformers import SentenceTransformer

import todkit
from todkit.evaluation.labels import intent_metrics

BASELINE = "sentence_transformers"
BATCHES_A_CALL = 10


def seconds_of(systems: Mapping[str, Callable[[list[str]], object]], calls: list[list[str]]) -> dict[str, float]:
    """The processor time that each system takes for all the calls, after one call to warm up."""
    names, seconds = list(systems), dict.fromkeys(systems, 0.0)
    for system in systems.values():
        system(calls[-1])
    for number, texts in enumerate(calls):
        first = number % len(names)
        for name in names[first:] + names[:first]:
            start = time.process_time()
            systems[name](texts)
            seconds[name] += time.process_time() - start
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", required=True, metavar="DIR", help="a checkpoint of `todkit train intent`")
    parser.add_argument("--backbone", default="sentence-transformers/all-MiniLM-L6-v2", help="that it was trained from")
    parser.add_argument("--dtypes", nargs="+", default=["float32", "bf16", "int8"])
    parser.add_argument("--batch_sizes", nargs="+", type=int, default=[1, 32])
    parser.add_argument("--calls", type=int, default=16, help=f"timed calls of {BATCHES_A_CALL} batches, for each size")
    parser.add_argument("--max_rows", type=int, metavar="N", help="draw N test rows (default: all)")
    parser.add_argument("--seed", type=int, default=0, help="for the order of rows")
    options = parser.parse_args()
    torch.set_num_threads(1)
    test = todkit.load_dialogues(corpus_path("clinc150/data/data_full.json.xz"), "test")
    rows = [dialogue["messages"][0] for dialogue in test]
    random.Random(options.seed).shuffle(rows)
    texts, gold = ([row[key] for row in rows[: options.max_rows]] for key in ("content", "intent"))

    pipelines = {dtype: todkit.load(options.model, dtype=dtype, device="cpu") for dtype in options.dtypes}
    with TemporaryDirectory() as folder:
        todkit.export_model(options.model, folder, "onnx", int8=True)
        pipelines["onnx_int8"] = todkit.load(folder)
    encoder = SentenceTransformer(options.backbone, device="cpu")
    systems: dict[str, Callable[..., object]] = {BASELINE: encoder.encode, **pipelines}
    figures: dict[str, dict[str, float]] = {name: {} for name in systems}
    for size in options.batch_sizes:
        step = size * BATCHES_A_CALL
        calls = [texts[start : start + step] for start in range(0, len(texts), step)][: options.calls]
        seconds = seconds_of({name: partial(system, batch_size=size) for name, system in systems.items()}, calls)
        for name, taken in seconds.items():
            figures[name][f"texts_a_second_batch_{size}"] = sum(map(len, calls)) / taken
            figures[name][f"speedup_batch_{size}"] = seconds[BASELINE] / taken

    intents = {name: [str(each["intent"]) for each in pipe(texts, batch_size=32)] for name, pipe in pipelines.items()}
    for name, pipe in pipelines.items():
        same = [ours == first for ours, first in zip(intents[name], intents[options.dtypes[0]], strict=True)]
        figures[name]["same_intent"] = 100 * statistics.fmean(same)
        figures[name] |= intent_metrics(gold, intents[name], pipe.model.config.oos_label)
    rounded = {name: {key: round(value, 2) for key, value in each.items()} for name, each in figures.items()}
    record("inference/run", {"rows": len(texts), **rounded}, options.seed, hardware(), minutes_so_far())


if __name__ == "__main__":
    main()
