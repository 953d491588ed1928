"""Score the starter on data that it did not train on.

    python -m benchmarks.starter.score sgd woz multiwoz insurance
    python -m benchmarks.starter.score intents few_dialogues [--model sentence-transformers/all-MiniLM-L6-v2]
    python -m benchmarks.starter.score sgd --split dev --max_dialogues 500 --model runs/starter

The first four parts track a schema with no training. The others fine-tune on few labels, with the `fast` recipes.
"""

import argparse
import time
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import todkit
from benchmarks.measuring import corpus_path, hardware
from benchmarks.recording import record
from benchmarks.starter.corpora import read_multidogo
from benchmarks.starter.frames import score_frames
from benchmarks.starter.scenes import to_messages
from benchmarks.understanding.tasks import (
    BENCHMARKS,
    Benchmark,
    Records,
    in_five_domains,
    read,
    read_multiwoz,
    run_todkit,
    write_files,
)
from todkit.configuration.hub import STARTER
from todkit.configuration.ontology import value_key
from todkit.corpora.records import to_record
from todkit.corpora.splits import draw
from todkit.dialogue import Json
from todkit.evaluation.state import state_metrics
from todkit.evaluation.tasks.state import StateEvaluator

# Model-written. The values are those of the corpus's ontology.
WOZ_DESCRIPTIONS = {
    "area": "Part of town where the restaurant is located",
    "food": "Cuisine of the food served in the restaurant",
    "price range": "Price range for the restaurant",
}
# Model-written, from the names of the corpus's slots.
INSURANCE = {
    "name": "Name of the customer",
    "ssn": "Digits of the customer's social security number",
    "car_brand": "Maker of the car",
    "car_model": "Model of the car",
    "car_year": "Year in which the car was made",
    "phone_number": "Telephone number of the customer",
    "email_address": "Email address of the customer",
    "policyid": "Id of the insurance policy",
    "claimid": "Id of the insurance claim",
}


def _some(options: argparse.Namespace, records: Records) -> Records:
    return draw(records, options.max_dialogues, 0)[0] if options.max_dialogues else records


def _track(options: argparse.Namespace, schema: Mapping[str, object], records: Records) -> dict[str, Json]:
    """Score every user turn, with no word of which service it is about."""
    pipe, records = todkit.load(options.model, schema=schema, batch_size=8), _some(options, records)
    evaluator, answers = StateEvaluator(pipe.model.config), pipe(list(records), every_turn=True)
    pairs = [
        (labels[turn["turn"]].state, turn["state"])
        for labels, answer in zip(map(evaluator.find_targets, records), answers, strict=True)
        for turn in answer["turns"]
        if turn["turn"] in labels
    ]
    scores = state_metrics(pairs, schema, value_key)
    scores["empty_states"] = 100 * sum(not true for true, _ in pairs) / len(pairs)  # what never answering scores
    return {"dialogues": len(records)} | {name: round(each, 2) for name, each in scores.items()}


def _woz_schema(woz: Benchmark) -> dict[str, object]:
    assert woz.ontology
    return {slot: {"description": text, "values": woz.ontology[slot]} for slot, text in WOZ_DESCRIPTIONS.items()}


def sgd(options: argparse.Namespace) -> dict[str, Json]:
    return score_frames(options.model, options.split, _some(options, read(f"sgd/{options.split}")))


def woz(options: argparse.Namespace) -> dict[str, Json]:
    return _track(options, _woz_schema(data := BENCHMARKS["woz"]()), getattr(data, options.split))


def multiwoz(options: argparse.Namespace) -> dict[str, Json]:
    """The schema is that of MultiWOZ 2.2, and the labels are those of 2.1."""
    schema = in_five_domains(todkit.read_schema(corpus_path("multiwoz22/schema.json")))
    return _track(options, schema, read_multiwoz(f"multiwoz21/{options.split.replace('dev', 'val')}.json.xz"))


def insurance(options: argparse.Namespace) -> dict[str, Json]:
    """A state is the last value of each slot so far. The corpus lacks the agent's questions, so many are guesses."""
    return _track(
        options, INSURANCE, [to_record(to_messages(each)) for each in read_multidogo("insurance", options.split)]
    )


def _fine_tune(options: argparse.Namespace, data: Benchmark, *flags: str) -> dict[str, float]:
    """Score on the test set, or with `--split dev` on the dev data, half of which then chooses any threshold."""
    dev = draw(data.dev, 2000, 0)[0]
    chooser, scored = draw(dev, len(dev) // 2, 0) if options.split == "dev" else (dev[:1000], data.test)
    data = data._replace(dev=chooser if data.job == "intent" else chooser[:10], test=_some(options, scored))
    words = [f"--model={options.model}", f"--seed={options.seed}", "--without_closing_turn", "--save_strategy=no"]
    with TemporaryDirectory() as folder:
        files = write_files(data, Path(folder), with_test=True)
        return run_todkit(["train", *files, f"--output_dir={folder}/model", *words, *flags])["test"]["after"]


def intents(options: argparse.Namespace) -> dict[str, Json]:
    """Accuracy from ten examples of each intent. On HINT3, which has no dev split, in scope from two examples."""
    found = {
        name: _fine_tune(options, BENCHMARKS[name](), "--shots=10")["accuracy"]
        for name in ("clinc150", "banking77", "hwu64")
    }
    if options.split == "test":
        train, test = (read(f"hint3/sofmattress_{split}.csv") for split in ("train", "test"))
        in_scope = [each for each in test if each["messages"][0]["intent"] != "NO_NODES_DETECTED"]
        with TemporaryDirectory() as folder:
            pipe = todkit.train("intent", train, folder, model=options.model, shots=2, seed=options.seed)
        answers = zip(pipe(in_scope, oos_threshold=-1), in_scope, strict=True)
        right = sum(answer["intent"] == each["messages"][0]["intent"] for answer, each in answers)
        found["hint3"] = round(100 * right / len(in_scope), 4)
    return cast(dict[str, Json], found)


def few_dialogues(options: argparse.Namespace) -> dict[str, Json]:
    """MultiWOZ's states and acts from 84 dialogues, which stand for the paper's 1%."""
    found: dict[str, Json] = {}
    for name, metric in (("multiwoz-dst", "joint_accuracy"), ("multiwoz-acts", "micro_f1")):
        data = BENCHMARKS[name]()
        found[metric] = _fine_tune(options, data._replace(train=draw(data.train, 84, options.seed)[0]))[metric]
    return found


def main() -> None:
    parts = {each.__name__: each for each in (sgd, woz, multiwoz, insurance, intents, few_dialogues)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--model", default=STARTER)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--max_dialogues", type=int, help="score a random draw of so many")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    model = "shipped" if options.model == STARTER else Path(options.model).name
    changed = ("model", "split", "max_dialogues", "seed")
    flags = [f"--{name}={value}" for name in changed if (value := getattr(options, name)) != parser.get_default(name)]
    for name in options.parts:
        start, run = time.process_time(), f"starter/{name}-{options.split}-{model}-{options.seed}"
        record(run, parts[name](options), options.seed, hardware(), (time.process_time() - start) / 60, [name, *flags])


if __name__ == "__main__":
    main()
