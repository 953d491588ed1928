"""Few-shot intents against SetFit, which is no requirement of todkit: `pip install setfit` first.

    python benchmarks/against_setfit.py [runs/backbone] [--seeds 1 2 3]

Both get the same in-scope examples and never answer "out of scope", and todkit does not read the intents' names. todkit
trains first, from the checkpoint. SetFit then trains that checkpoint's backbone for as many seconds, and fits its head.
"""

import argparse
import time
from itertools import product
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import setfit
from backbone import FOLDER
from datasets import Dataset
from measuring import hardware
from recording import record
from tasks import BENCHMARKS, Records
from transformers import TrainerCallback, pipeline, set_seed

import todkit
from todkit.corpora.splits import draw_shots

RECIPE = todkit.get_recipe("intent")
SETFIT_RATE = 1e-4  # its default of 2e-5 is for far longer runs


def columns(records: Records) -> tuple[list[str], list[str]]:
    turns = [each["messages"][0] for each in records]
    return [turn["content"] for turn in turns], [turn["intent"] for turn in turns]


def with_todkit(name: str, train: Records, texts: list[str], seed: int, folder: str) -> tuple[list[str], float]:
    set_seed(seed)
    tokenizer = todkit.TodBertTokenizer.from_pretrained(name)
    config = RECIPE.config | {"refuse_gibberish": False}
    model = todkit.TodBertForIntentRecognition.from_backbone(name, tokenizer, **config)
    own = {"learn_from_label_names": False, "dev_share": 0, "save_strategy": "no", "seed": seed}
    args, start = todkit.TodBertTaskArguments(folder, **RECIPE.arguments | own), time.process_time()
    todkit.TodBertIntentTrainer(model, args, train_dataset=train, processing_class=tokenizer).train()
    seconds = time.process_time() - start
    answer = pipeline("dialogue-intent", model=model.eval(), tokenizer=tokenizer, batch_size=64, oos_threshold=-1)
    return [each["intent"] for each in answer(texts)], seconds


class _Deadline(TrainerCallback):
    """Its clock starts at the first step, so drawing pairs and fitting the head cost SetFit nothing."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        self.end = time.process_time() + self.seconds

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        control.should_training_stop |= time.process_time() > self.end


def with_setfit(train: Records, texts: list[str], seconds: float, seed: int, folder: str) -> list[str]:
    model, data = (
        setfit.SetFitModel.from_pretrained(RECIPE.backbone),
        dict(zip(("text", "label"), columns(train), strict=True)),
    )
    args = setfit.TrainingArguments(
        folder, num_iterations=5, body_learning_rate=SETFIT_RATE, warmup_proportion=0.01, save_strategy="no", seed=seed
    )
    setfit.Trainer(model, args, Dataset.from_dict(data), callbacks=[_Deadline(seconds)]).train()
    return list(model.predict(texts, batch_size=64))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkpoint", nargs="?", default=str(FOLDER))
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    options = parser.parse_args()
    for seed, corpus in product(options.seeds, ("hwu64", "banking77", "clinc150")):
        data = BENCHMARKS[corpus]()
        pool, test = (
            [each for each in part if each["messages"][0]["intent"] != "oos"] for part in (data.train, data.test)
        )
        texts, truth = columns(test)
        for shots in (5, 10):
            start, train = time.process_time(), draw_shots(pool, shots, seed, lambda each: columns([each])[1])
            with TemporaryDirectory() as folder:
                ours, seconds = with_todkit(options.checkpoint, train, texts, seed, f"{folder}/todkit")
                theirs = with_setfit(train, texts, seconds, seed, f"{folder}/setfit")
            found = {"seconds": round(seconds), "version": setfit.__version__}
            for name, answers in (("todkit", ours), ("setfit", theirs)):
                found[name] = round(100 * fmean(each == true for each, true in zip(answers, truth, strict=True)), 2)
            record(
                f"setfit/{corpus}-{shots}-{seed}",
                found,
                seed,
                hardware(),
                (time.process_time() - start) / 60,
                [f"--seeds={seed}"],
            )


if __name__ == "__main__":
    main()
