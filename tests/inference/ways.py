"""Every way to ask a model, for comparing a checkpoint with its export. This imports only what an export needs."""

import json
import sys
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

from fastapi.testclient import TestClient

import todkit
from todkit.cli.demo import load_pipelines
from todkit.cli.main import main
from todkit.demo.app import create_app as create_demo
from todkit.serving.app import create_app
from todkit.serving.deployment import Deployment
from todkit.serving.limits import Limits

LOCAL = "http://127.0.0.1"
TEXTS = ["a taxi [SYS] please", "👍", "don't book a hotle, a taxi", "a cheap hotel " + "thanks " * 99 + "north"]
NEW_SCHEMA = {"place": {"description": "where to"}, "price": {"description": "", "values": ["cheap", "two"]}}


def printed(*words):
    with redirect_stdout(StringIO()) as output:
        assert main(list(map(str, words))) == 0
    return [json.loads(line) for line in output.getvalue().splitlines()]


def options_of(pipe):
    return {name: value for name, value in {"details": True, "top_k": 2}.items() if name in pipe.options}


def changed(pipe, folder):
    """The pipeline after all that can change without training, saved and opened again."""
    processors = pipe.predictor.processors
    if "intent" in processors and processors["intent"].config.head == "prototypes":
        pipe.add_intents({"thanks": ["thanks bye", "👍"], "taxi": ["a taxi please"]})
    if "entities" in processors:
        pipe.add_synonyms({"*": {"north": "N", "two": "2", "a": "one"}})
    pipe.add_lookups({"vehicle": ["Taxi"]})
    pipe.add_patterns({"wish": "ple+ase"})
    pipe.add_types({"nights": "number"})
    if "dst" in processors:
        pipe.add_values({"price": ["hotel"]})
    pipe.save_pretrained(folder)
    return todkit.load(folder)


def ask_in_every_way(folder, data):
    dialogues = [json.loads(line)["messages"] for line in Path(data).read_text().splitlines()]
    pipe, inputs, first = todkit.load(folder), [*dialogues, *TEXTS], dialogues[0]
    options, live = options_of(pipe), pipe.conversation(**options_of(pipe))
    prefixes = [first[:length] for length in range(1, len(first) + 1)]
    answers = {
        "alone": [pipe(each, **options) for each in inputs],
        "batched": pipe(inputs, batch_size=4, **options),
        "every turn": pipe(inputs, every_turn=True, batch_size=3),
        "prefixes": pipe(prefixes, **options),
        "live": [live.add(message["role"], message["content"]) for message in first],
        "predict": printed("predict", folder, data, "--with_input"),
        "evaluate": {name: each for name, each in printed("evaluate", folder, data)[0].items() if "loss" not in name},
    }
    with TestClient(create_app(Deployment(Limits()).add({"bot": pipe})), base_url=LOCAL) as server:
        answers["served"] = [server.post("/v1/answer", json={"messages": each, **options}).json() for each in prefixes]
    with TestClient(create_demo(load_pipelines([str(folder)])), base_url=LOCAL) as demo:
        answers["demo"] = demo.post("/api/tasks", json={"messages": first[:3]}).json()["cards"]
    if getattr(pipe.predictor.processors.get("dst"), "reads_schemas", False):
        answers["new schema"] = pipe(inputs, schema=NEW_SCHEMA, details=True)
    answers["built-in"] = pipe("two taxis for $5 tomorrow", builtins=["money", "date"], now="2022-03-15T09:00")
    if "among" in pipe.options:
        answers["among"] = pipe(inputs, among=["taxi", "bye"], top_k=2)
    if "candidates" in pipe.options:
        answers["new candidates"] = pipe(inputs, candidates=["a cheap hotel", "thanks"])
    answers["changed"] = changed(pipe, f"{folder}-changed")(inputs, **options)
    return answers


if __name__ == "__main__":
    print(json.dumps(ask_in_every_way(*sys.argv[1:])))
