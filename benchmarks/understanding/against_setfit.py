"""Few-shot intents against SetFit, which is no requirement of todkit: `pip install setfit` first.

    python -m benchmarks.understanding.against_setfit [--seeds 1 2 3]

Both get the same backbone and in-scope examples and never answer "out of scope", and todkit does not read the intents'
names. todkit trains first. SetFit then trains for as many seconds, and fits its head. Its learning rate is chosen
first, on HWU64's dev texts.
"""

import argparse
import time
from itertools import product
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import setfit
from datasets import Dataset
from transformers import TrainerCallback, pipeline, set_seed

import todkit
from benchmarks.measuring import hardware
from benchmarks.recording import record
from benchmarks.understanding.tasks import BENCHMARKS, Benchmark, Records
from todkit.corpora.splits import draw_shots

RECIPE = todkit.get_recipe("intent")
CORPORA = ("hwu64", "banking77", "clinc150")
SETFIT_RATES = (2e-5, 1e-4, 3e-4)  # the first is its default


def columns(records: Records) -> tuple[list[str], list[str]]:
    turns = [each["messages"][0] for each in records]
    return [turn["content"] for turn in turns], [turn["intent"] for turn in turns]


def with_todkit(train: Records, texts: list[str], seed: int, folder: str) -> tuple[list[str], float]:
    set_seed(seed)
    tokenizer = todkit.TodBertTokenizer.from_pretrained(RECIPE.backbone)
    config = RECIPE.config | {"refuse_gibberish": False}
    model = todkit.TodBertForIntentRecognition.from_backbone(RECIPE.backbone, tokenizer, **config)
    own: dict[str, Any] = {
        "learn_from_label_names": False,
        "dev_share": 0,
        "save_strategy": "no",
        "seed": seed,
        "bf16": False,
    }
    args, start = todkit.TodBertTaskArguments(folder, **{**RECIPE.arguments, **own}), time.process_time()
    todkit.TodBertIntentTrainer(model, args, train_dataset=train, processing_class=tokenizer).train()
    seconds = time.process_time() - start
    answer = pipeline("dialogue-intent", model=model.eval(), tokenizer=tokenizer, batch_size=64, oos_threshold=-1)
    return [each["intent"] for each in answer(texts)], seconds


class _Deadline(TrainerCallback):
    """Lets the rate fall to 0 as the time runs out. Drawing pairs and fitting the head cost SetFit nothing."""

    def __init__(self, seconds: float, rate: float) -> None:
        self.seconds, self.rate = seconds, rate

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        self.end = time.process_time() + self.seconds

    def on_step_begin(self, *_: Any, optimizer: Any, **__: Any) -> None:
        for group in optimizer.param_groups:
            group["lr"] = self.rate * max(self.end - time.process_time(), 0) / self.seconds

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        control.should_training_stop |= time.process_time() > self.end


def with_setfit(train: Records, texts: list[str], seconds: float, rate: float, seed: int) -> list[str]:
    model = setfit.SetFitModel.from_pretrained(RECIPE.backbone)
    data = Dataset.from_dict(dict(zip(("text", "label"), columns(train), strict=True)))
    with TemporaryDirectory() as folder:
        args = setfit.TrainingArguments(folder, num_iterations=5, save_strategy="no", seed=seed)
        setfit.Trainer(model, args, data, callbacks=[_Deadline(seconds, rate)]).train()
    return list(model.predict(texts, batch_size=64))


def in_scope(records: Records) -> Records:
    return [each for each in records if each["messages"][0]["intent"] != "oos"]


def examples_of(data: Benchmark, shots: int, seed: int) -> Records:
    return draw_shots(in_scope(data.train), shots, seed, lambda each: columns([each])[1])


def accuracy(answers: list[str], truth: list[str]) -> float:
    return round(100 * fmean(each == true for each, true in zip(answers, truth, strict=True)), 2)


def best_rate(seconds: float = 20) -> float:
    data = BENCHMARKS["hwu64"]()
    train, (texts, truth) = examples_of(data, 5, 0), columns(data.dev)
    return max(SETFIT_RATES, key=lambda rate: accuracy(with_setfit(train, texts, seconds, rate, 0), truth))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=CORPORA)
    options, rate = parser.parse_args(), best_rate()
    for seed, corpus in product(options.seeds, options.corpora):
        data = BENCHMARKS[corpus]()
        texts, truth = columns(in_scope(data.test))
        for shots in (5, 10):
            start, train = time.process_time(), examples_of(data, shots, seed)
            with TemporaryDirectory() as folder:
                ours, seconds = with_todkit(train, texts, seed, folder)
            theirs = with_setfit(train, texts, seconds, rate, seed)
            found = {"todkit": accuracy(ours, truth), "setfit": accuracy(theirs, truth), "seconds": round(seconds)}
            found |= {"setfit_rate": rate, "setfit_version": setfit.__version__}
            typed = [f"--corpora={corpus}", f"--seeds={seed}"]
            minutes = (time.process_time() - start) / 60
            record(f"setfit/{corpus}-{shots}-{seed}", found, seed, hardware(), minutes, typed)


if __name__ == "__main__":
    main()
