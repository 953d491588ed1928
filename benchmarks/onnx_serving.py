"""Serve one trained intent checkpoint under PyTorch, ONNX float32 and ONNX int8, on CLINC150's test set.

    python benchmarks/onnx_serving.py --model runs/clinc150

Each utterance goes alone through each pipeline, from text to label, on the CPU. The three take turns in a rotating
order, so that a busy machine slows them alike.
"""

import argparse
import random
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from measuring import corpus_path, hardware
from recording import record
from transformers import pipeline

import todkit
from todkit.evaluation.labels import intent_metrics

WARMUP = 10


def serve(pipelines: dict[str, Any], texts: list[str]) -> tuple[dict[str, list[str]], dict[str, list[float]]]:
    """Each pipeline's intent for each text, and the seconds that it took."""
    names = list(pipelines)
    intents: dict[str, list[str]] = {name: [] for name in names}
    seconds: dict[str, list[float]] = {name: [] for name in names}
    for number, text in enumerate(texts):
        first = number % len(names)
        for name in names[first:] + names[:first]:
            start = time.perf_counter()
            answer = pipelines[name](text)
            seconds[name].append(time.perf_counter() - start)
            intents[name].append(answer["intent"])
    return intents, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", required=True, metavar="DIR", help="a checkpoint of `todkit train intent`")
    parser.add_argument("--max_rows", type=int, metavar="N", help="draw N test rows (default: all)")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0, help="for the order of rows")
    options = parser.parse_args()
    started = time.perf_counter()
    torch.set_num_threads(options.threads)
    test = todkit.load_dialogues(corpus_path("clinc150/data/data_full.json.xz"), "test")
    rows = [dialogue["messages"][0] for dialogue in test]
    random.Random(options.seed).shuffle(rows)
    texts, gold = ([row[key] for row in rows[: options.max_rows]] for key in ("content", "intent"))

    pipelines = {"pytorch": pipeline("dialogue-intent", model=options.model, device="cpu")}
    model = pipelines["pytorch"].model
    sizes = {"pytorch": sum(weight.nbytes for weight in model.parameters())}
    with TemporaryDirectory() as scratch:
        for name, int8 in (("onnx", False), ("onnx_int8", True)):
            folder = Path(scratch, name)
            todkit.export_model(options.model, folder, "onnx", int8)
            pipelines[name] = todkit.onnx_pipeline(folder, options.threads)
            sizes[name] = (folder / "model.onnx").stat().st_size
        serve(pipelines, texts[:WARMUP])
        intents, seconds = serve(pipelines, texts)

    metrics: dict[str, Any] = {"rows": len(texts), "threads": options.threads}
    for name in pipelines:
        median = statistics.median(seconds[name])
        same = [theirs == ours for theirs, ours in zip(intents[name], intents["pytorch"], strict=True)]
        figures = {
            "median_ms": 1000 * median,
            "p95_ms": 1000 * sorted(seconds[name])[int(0.95 * len(texts))],
            "speedup": statistics.median(seconds["pytorch"]) / median,
            "megabytes": sizes[name] / 2**20,
            "same_intent": 100 * statistics.fmean(same),
            **intent_metrics(gold, intents[name], model.config.oos_label),
        }
        metrics[name] = {key: round(value, 2) for key, value in figures.items()}
    record("onnx/intent", metrics, options.seed, hardware(), (time.perf_counter() - started) / 60)


if __name__ == "__main__":
    main()
