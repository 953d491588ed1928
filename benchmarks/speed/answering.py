"""How fast a bot answers, beside sentence-transformers and an earlier todkit, and what int8 costs it.

    python -m benchmarks.speed.answering texts --rivals_python OTHER_VENV/bin/python
    python -m benchmarks.speed.answering live --against CHECKOUT
    python -m benchmarks.speed.answering int8

`texts` has a model of intents and entities from 700 of SNIPS's texts. sentence-transformers' ONNX and OpenVINO backends
need an older transformers, so OTHER_VENV has "sentence-transformers<5.2", optimum-onnx, optimum-intel and nncf.
`live` has a model with all five heads, which the earlier todkit in CHECKOUT trains on its embedded sample.
The sides take turns at short rounds, so that a busy machine slows them alike. Run it with OMP_NUM_THREADS=1.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from random import Random
from statistics import fmean, median
from typing import Any

import todkit
from benchmarks.measuring import corpus_path, hardware
from benchmarks.recording import minutes_so_far, record
from benchmarks.speed.contestant import MINILM
from benchmarks.speed.servers import session_of, started
from benchmarks.understanding.tasks import read, run_todkit
from todkit.corpora.sample import task_dialogues
from todkit.corpora.splits import draw
from todkit.evaluation.tasks.base import answer_records
from todkit.jobs import JOBS

BATCH, ROUND, CLIENTS = 32, 20, 32
RIVALS = {
    "onnx": ("onnx", "onnx/model.onnx"),
    "onnx_int8": ("onnx", "onnx/model_int8.onnx"),
    "openvino": ("openvino", "openvino/openvino_model.xml"),
    "openvino_int8": ("openvino", "openvino/openvino_model_int8.xml"),
}
Figures = dict[str, dict[str, float]]


class Contestant(subprocess.Popen[str]):
    def __init__(self, *words: object, python: str = sys.executable, checkout: Path | None = None) -> None:
        command = [python, str(Path(__file__).with_name("contestant.py")), *map(str, words)]
        paths = {"PYTHONPATH": str(checkout)} if checkout else {}
        super().__init__(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=os.environ | paths)

    def time(self, inputs: Sequence[object]) -> dict[str, Any]:
        assert self.stdin and self.stdout
        print(json.dumps(inputs), file=self.stdin, flush=True)
        return json.loads(self.stdout.readline())


def take_turns(sides: Mapping[str, Contestant], rounds: Sequence[Sequence[object]]) -> dict[str, list[float]]:
    seconds: dict[str, list[float]] = {name: [] for name in sides}
    for inputs in rounds:
        for name, side in sides.items():
            seconds[name] += side.time(inputs)["seconds"]
    return seconds


def int8_of(checkpoint: str | Path, folder: Path) -> Path:
    if not folder.exists():
        todkit.export_model(checkpoint, folder, "onnx", int8=True)
    return folder


def snips_bot(work: Path) -> Path:
    if not (work / "bot").exists():
        examples = (json.dumps(each | {"split": None}) + "\n" for each in draw(read("snips", "train"), 700, 0)[0])
        (work / "snips.jsonl").write_text("".join(examples), encoding="utf-8")
        run_todkit(["train", "all", f"{work}/snips.jsonl", f"--output_dir={work}/bot", "--max_steps=200"])
    return work / "bot"


def texts(options: argparse.Namespace) -> Figures:
    work, bot = options.work_dir, snips_bot(options.work_dir)
    said = [each["messages"][0]["content"] for each in draw(read("snips", "dev"), 600, 0)[0]]
    Random(0).shuffle(said)  # the corpus lists them by intent
    if not (work / "rivals").exists():
        (work / "texts.json").write_text(json.dumps(said), encoding="utf-8")
        words = ("convert_sentence_transformer", work / "rivals", work / "texts.json")
        with Contestant(*words, python=options.rivals_python) as converter:
            converter.time([])
    commands = {
        "int8": (("todkit_texts", int8_of(bot, work / "bot-int8")), sys.executable),
        "pytorch": (("todkit_texts", bot), sys.executable),
        "encode": (("sentence_transformer", MINILM), sys.executable),
    } | {name: (("sentence_transformer", work / "rivals", *own), options.rivals_python) for name, own in RIVALS.items()}
    figures, sides = Figures(), dict[str, Contestant]()
    with ExitStack() as stack:
        for name, (words, python) in commands.items():
            sides[name] = stack.enter_context(Contestant(*words, python=python))
            figures[name] = {"start_seconds": sides[name].time(said[:1])["since_start"]}
        take_turns(sides, [said[:ROUND]])
        alone = take_turns(sides, [said[start : start + ROUND] for start in range(ROUND, 11 * ROUND, ROUND)])
        for name, side in sides.items():
            figures[name] |= {"text_ms": 1000 * median(alone[name]), "megabytes": side.time([])["megabytes"]}
        batches = [[said[start : start + BATCH]] for start in range(11 * ROUND, len(said) - BATCH, BATCH)]
        for name, seconds in take_turns(sides, batches).items():
            figures[name]["batched_ms"] = 1000 * median(seconds) / BATCH
    ours, plain = figures["int8"], figures["encode"]
    best = {key: min(figures[name][key] for name in RIVALS) for key in ("text_ms", "batched_ms")}
    ratios = {key: plain[key] / ours[key] for key in ("text_ms", "start_seconds", "megabytes")}
    ratios |= {f"fastest_{key}": best[key] / ours[key] for key in best}
    return figures | {"ratios": ratios | {"pytorch_text_ms": plain["text_ms"] / figures["pytorch"]["text_ms"]}}


def live(options: argparse.Namespace) -> Figures:
    model, earlier = options.work_dir / "five", os.environ | {"PYTHONPATH": str(options.against)}
    if not model.exists():
        words = ["train", "all", f"--output_dir={model}", "--max_steps=80", "--max_eval_dialogues=10"]
        subprocess.run([sys.executable, "-m", "todkit", *words], check=True, env=earlier, cwd=options.against)
    export = int8_of(model, options.work_dir / "five-int8")
    dialogues = [
        [{"role": each["role"], "content": each["content"]} for each in dialogue["messages"]]
        for dialogue in task_dialogues()[-100:]
    ]
    with Contestant("todkit_live", export) as ours, Contestant("todkit_live", model, checkout=options.against) as old:
        seconds = take_turns({"int8": ours, "earlier": old}, rounds := [[None, *each] for each in dialogues[:20]])
    is_user = [bool(message) and message["role"] == "user" for messages in rounds for message in messages]
    figures = {
        name: {"turn_ms": 1000 * median(each for each, counts in zip(own, is_user, strict=True) if counts)}
        for name, own in seconds.items()
    }
    with ExitStack() as stack:
        servers = {
            name: stack.enter_context(started("-m", "todkit", "serve", str(folder), "--port=0", checkout=checkout))
            for name, folder, checkout in (("int8", export, None), ("earlier", model, options.against))
        }
        rates: dict[str, list[float]] = {name: [] for name in servers}
        for start in (20, 20 + CLIENTS):
            for (name, server), folder in zip(servers.items(), (export, model), strict=True):
                sessions, before = (
                    [session_of(folder.name, each) for each in dialogues[start:][:CLIENTS]],
                    server.cpu_seconds,
                )
                outcomes = server.load(sessions, CLIENTS)
                rates[name].append(sum(each.status == 200 for each in outcomes) / (server.cpu_seconds - before))
    for name, own in rates.items():
        figures[name]["requests_a_second"] = fmean(own)
    ours, old = figures["int8"], figures["earlier"]
    ratios = {"turn_ms": old["turn_ms"] / ours["turn_ms"]}
    return figures | {"ratios": ratios | {"requests_a_second": ours["requests_a_second"] / old["requests_a_second"]}}


def int8(options: argparse.Namespace) -> Figures:
    """The SNIPS bot on its dev set, and the starter on SGD's. Its encoder also ranks the replies."""
    work, figures = options.work_dir, Figures()
    bot, schema = snips_bot(work), todkit.read_schema(min(Path(corpus_path("sgd/dev")).glob("schema.json*")))
    snips, sgd = read("snips", "dev"), draw(read("sgd/dev"), 150, 0)[0]
    if not (work / "starter").exists():
        pipe = todkit.load("todkit:starter", schema=schema)
        pipe.model.add_heads(pipe.tokenizer, ["response"])
        pipe.save_pretrained(work / "starter")
    metrics = {
        "intent": "accuracy",
        "entities": "f1",
        "dst": "joint_accuracy",
        "acts": "micro_f1",
        "response": "1_of_100",
    }
    for checkpoint, records in ((bot, snips), (work / "starter", sgd)):
        for name, folder in (("float32", checkpoint), ("int8", int8_of(checkpoint, work / f"{checkpoint.name}-int8"))):
            predictor = todkit.load(folder).predictor
            states = answer_records(predictor, records)
            for task, processor in predictor.processors.items():
                evaluator = JOBS[task].evaluator()(processor.config)
                scores = evaluator.metrics(evaluator.pair_states(records, states), predictor)
                figures.setdefault(name, {})[task] = scores[metrics[task]]
    predictor = todkit.load(work / "bot-int8").predictor
    said = [each["messages"][0]["content"] for each in snips]
    alone, together = (predictor.embed_texts(said, batch_size=size) for size in (1, BATCH))
    return figures | {"batches": {"texts": len(said), "changed": int((alone != together).any(1).sum())}}


def main() -> None:
    parts = {each.__name__: each for each in (texts, live, int8)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--work_dir", type=Path, default=Path("runs/answering"), help="models found there are reused")
    parser.add_argument("--rivals_python", help="for texts")
    parser.add_argument("--against", type=Path, help="for live")
    options = parser.parse_args()
    options.work_dir = options.work_dir.absolute()
    options.work_dir.mkdir(parents=True, exist_ok=True)
    figures = {
        name: {key: round(each, 2) for key, each in own.items()} for name, own in parts[options.part](options).items()
    }
    flags = {"texts": ["--rivals_python", "PYTHON"], "live": ["--against", "CHECKOUT"]}.get(options.part, [])
    record(f"answering/{options.part}", figures, 42, hardware(), minutes_so_far(), [options.part, *flags])


if __name__ == "__main__":
    main()
