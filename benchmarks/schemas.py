"""The schema-guided tracker: train it on SGD, score it there, and start a new bot from it.

    python benchmarks/schemas.py train runs/sgd --max_steps 4000 --max_value_length 14
    python benchmarks/schemas.py score runs/sgd
    python benchmarks/schemas.py transfer runs/sgd

`score` gives the joint accuracy for each frame of SGD's test set. `transfer` gives that of WOZ 2.0 after 0, 20 and 100
of its training dialogues, beside the plain tracker with as many. Other flags go to `todkit train`,
and `train --model` goes on from an earlier run.
"""

import argparse
import json
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import corpus_path, hardware
from recording import record
from tasks import BENCHMARKS, Records, read, run_todkit, write_files

import todkit
from todkit.configuration.ontology import value_key
from todkit.configuration.schema import Schema
from todkit.corpora.splits import draw
from todkit.dialogue import Json, services_of
from todkit.evaluation.state import GoldState, calibration_error, frame_accuracy, is_right
from todkit.evaluation.tasks.state import StateEvaluator

SEED = 42
# Model-written. The values are those of the corpus's ontology.
WOZ_DESCRIPTIONS = {
    "area": "Part of town where the restaurant is located",
    "food": "Cuisine of the food served in the restaurant",
    "price range": "Price range for the restaurant",
}
STEPS = {20: 100, 100: 200}  # for each number of WOZ dialogues, in batches of two


def schema_file(split: str) -> str:
    return str(min(Path(corpus_path(f"sgd/{split}")).glob("schema.json*")))


def train(model: str, flags: list[str]) -> dict[str, Json]:
    words = [corpus_path("sgd/train"), "--eval_data", corpus_path("sgd/dev"), f"--output_dir={model}"]
    words.append(f"--model={todkit.get_recipe('dst').backbone}")  # and not the starter, which has learnt SGD
    report = run_todkit(["train", "dst", *words, "--schema", schema_file("train"), schema_file("dev"), *flags])
    return {"steps": report["steps"], "minutes": report["minutes"], "dev": report["dev"]["after"]}


def services_in(schema: Schema) -> set[str]:
    return {slot["service"] for slot in schema.values()}


def score(model: str, flags: list[str]) -> dict[str, Json]:
    return score_frames(model, "test", read("sgd/test"))


def score_frames(model: str, split: str, records: Records) -> dict[str, Json]:
    """Score dialogues of one of SGD's splits, on the services that training had and on the others."""
    pipe, schema = todkit.load(model, batch_size=8), todkit.read_schema(schema_file(split))
    seen = services_in(todkit.read_schema(schema_file("train")))
    slots = {each: {name for name in schema if schema[name]["service"] == each} for each in services_in(schema)}
    frames: dict[str, list[tuple[set[str], GoldState, dict[str, str]]]] = defaultdict(list)
    scores: dict[str, list[tuple[float, bool]]] = defaultdict(list)
    for dialogue, answer in zip(
        records, pipe.model.answer(pipe.tokenizer, records, True, schema=schema, details=True), strict=True
    ):
        steps = StateEvaluator(pipe.model.config).find_targets(dialogue)
        for turn in (each for each in answer["turns"] if "state" in each):
            true = steps[turn["turn"]].state
            for service in services_of(dialogue["messages"][turn["turn"]]):
                own = [slot for slot in turn["state"] if slot in slots[service]]
                for kind in ("all", "seen" if service in seen else "unseen"):
                    frames[kind].append((slots[service], true, turn["state"]))
                    scores[kind] += [
                        (turn["slots"][slot]["score"], is_right(turn["state"][slot], true.get(slot, ()), value_key))
                        for slot in own
                    ]
    return {"dialogues": len(records)} | {
        kind: {
            "frames": len(own),
            "exact": round(frame_accuracy(own, str.casefold), 2),
            "any_spelling": round(frame_accuracy(own, value_key), 2),
            "calibration_error": round(calibration_error(scores[kind]), 2),
        }
        for kind, own in frames.items()
    }


def transfer(model: str, flags: list[str]) -> dict[str, Json]:
    woz, found = BENCHMARKS["woz"](), dict[str, Json]()
    assert woz.ontology
    schema = {slot: {"description": text, "values": woz.ontology[slot]} for slot, text in WOZ_DESCRIPTIONS.items()}
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "schema.json").write_text(json.dumps(schema), encoding="utf-8")
        described = ["--schema", f"{folder}/schema.json"]
        for count, steps in STEPS.items():
            few = woz._replace(train=draw(woz.train, count, SEED)[0])
            starts = {
                "schema": [*write_files(few._replace(ontology=None), folder, True), f"--model={model}", *described],
                "tracker": write_files(few, folder, True),
            }
            for start, words in starts.items():
                run = [f"--output_dir={folder}/{start}-{count}", f"--max_steps={steps}", "--max_eval_dialogues=1"]
                found[f"{start}_{count}"] = run_todkit(["train", *words, *run, *flags])["test"]["after"]
        found["schema_0"] = run_todkit(["evaluate", model, f"{folder}/test.jsonl", *described])
    return found


def main() -> None:
    parts = {each.__name__: each for each in (train, score, transfer)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("model", help="the folder that `train` writes and the others read")
    options, flags = parser.parse_known_args()
    start = time.process_time()
    metrics = parts[options.part](options.model, flags)
    name = "further" if "--model" in flags else options.part
    seed = int(flags[flags.index("--seed") + 1]) if "--seed" in flags else SEED
    record(f"schemas/{name}", metrics, seed, hardware(), (time.process_time() - start) / 60)


if __name__ == "__main__":
    main()
