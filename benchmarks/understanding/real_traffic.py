"""Intents on what customers type: real traffic, typos, refusals, and several intents in a message.

    python -m benchmarks.understanding.real_traffic hint3 clinc150 banking77 hwu64 --seeds 1 2 3 [--prototypes_only]
    python -m benchmarks.understanding.real_traffic nlupp-2 nlupp-18 joined --seeds 1 2 3
    python -m benchmarks.understanding.real_traffic small_bots

No run has an out-of-scope example. `small_bots` reads dev data only, and is what the threshold's rule was chosen on.
--prototypes_only is the same recipe without stored examples, typos in training, spelling correction and refusals.
"""

import argparse
import csv
import string
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path
from random import Random
from statistics import fmean, median
from tempfile import TemporaryDirectory
from typing import cast

import todkit
from benchmarks.measuring import hardware
from benchmarks.recording import record
from benchmarks.understanding.tasks import BENCHMARKS, Records, read
from todkit.corpora.records import to_record
from todkit.corpora.splits import draw, draw_shots
from todkit.dialogue import Record, intents_of
from todkit.evaluation.tasks.intent import IntentEvaluator
from todkit.inference.pipeline import TaskPipeline

Figures = dict[str, float]

PROTOTYPES_ONLY = {"nearest_examples": 0, "typo_probability": 0.0, "correct_typos": False, "read_refusals": False}
OUTSIDE = {"oos", "outofdomain", "NO_NODES_DETECTED"}
OUTSIDE_SHARE = 0.35  # of a small bot's traffic
MULTIDOGO = ("airline", "fastfood", "insurance", "media", "software")


@dataclass
class Train:
    """Trains with one seed, and keeps the CPU time of each run."""

    seed: int
    flags: Mapping[str, object]
    seconds: list[float] = field(default_factory=list)

    def __call__(self, examples: Records, **flags: object) -> TaskPipeline:
        train: Callable[..., object] = partial(todkit.train, "intent", [{**each, "split": None} for each in examples])
        with TemporaryDirectory() as folder:
            start = time.process_time()
            pipe = train(folder, disable_tqdm=True, seed=self.seed, **self.flags, **flags)
        self.seconds.append(time.process_time() - start)
        return cast(TaskPipeline, pipe)


def text_of(record: Record) -> str:
    return record["messages"][0]["content"]


def labels_of(record: Record) -> set[str]:
    return set(intents_of(record["messages"][0]))


def labelled(text: str, *intents: str) -> Record:
    return to_record([{"role": "user", "content": text, "intents": list(intents)}])


def in_scope(records: Records) -> Records:
    return [each for each in records if labels_of(each).isdisjoint(OUTSIDE)]


def distinct(records: Records) -> Records:
    return list({text_of(each): each for each in records}.values())


def score(pipe: TaskPipeline, records: Records) -> Figures:
    """Return `evaluate`'s metrics, and with no threshold the accuracy in scope and the share of it that is kept."""
    evaluator = IntentEvaluator(config := pipe.model.config)
    rows = evaluator.answer(pipe.predictor, records)
    figures, cutoff = evaluator.metrics(rows, pipe.predictor), evaluator.review(rows, pipe.predictor).cutoff
    assert cutoff, "an intent model has one"
    right = 100 * cutoff.is_right.sum() / (~cutoff.is_outside).sum()
    kept = 100 * figures.get("in_scope_accuracy", figures["accuracy"]) / right
    return figures | {"no_threshold": right, "kept": kept, "threshold": config.oos_threshold}


def with_typos(record: Record, random: Random) -> Record:
    """Give every fourth word a slip at any place, with any letter. Training makes its typos in another way."""
    words = text_of(record).split()
    for place in range(random.randrange(4), len(words), 4):
        word, letter = words[place], random.choice(string.ascii_lowercase)
        start, end = word[: (at := random.randrange(len(word)))], word[at:]
        slips = (end[1:], letter + end, letter + end[1:], end[1:2] + end[0] + end[2:])
        words[place] = start + random.choice([each for each in slips if each != end and start + each])
    return labelled(" ".join(words), *labels_of(record))


def refusals_heeded(pipe: TaskPipeline, split: str) -> Figures:
    with Path(__file__).with_name("refusals.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == split]
    said = [(pipe(row["text"])["intent"], row["refused"]) for row in rows]
    heeded, outside = fmean(intent != refused for intent, refused in said), fmean(intent == "oos" for intent, _ in said)
    return {"refusals_heeded": 100 * heeded, "refusals_elsewhere": 100 * (heeded - outside)}


def milliseconds(pipe: TaskPipeline, records: Records) -> float:
    def time_of(text: str) -> float:
        start = time.process_time()
        pipe(text)
        return time.process_time() - start

    return 1000 * median(time_of(text_of(each)) for each in draw(records, 200, 0)[0])


def hint3(train: Train) -> Figures:
    return score(train(read("hint3/sofmattress_train.csv")), read("hint3/sofmattress_test.csv"))


def ten_shots(name: str, train: Train) -> Figures:
    """The threshold's dev data is a tenth of the ten examples, as a team would have no more."""
    data = BENCHMARKS[name]()
    pipe = train(draw_shots(in_scope(data.train), 10, train.seed, labels_of))
    figures = score(pipe, data.test) | {"milliseconds": milliseconds(pipe, data.test)}
    if name == "banking77":
        random = Random(0)
        noised = score(pipe, [with_typos(each, random) for each in data.test])
        figures["typo_loss"] = figures["no_threshold"] - noised["no_threshold"]
    return figures | (refusals_heeded(pipe, "test") if name == "clinc150" else {})


def nlupp(count: int, train: Train) -> Figures:
    """Two neighbouring folds, which the seed chooses, are the training data or the test data."""
    folds = [read(f"nlupp/banking/fold{(2 * train.seed + n) % 20}.json") for n in range(20)]
    two, rest = ([each for fold in part for each in fold] for part in (folds[:2], folds[2:]))
    return score(train(two), rest) if count == 2 else score(train(rest), two)


def joined(train: Train) -> Figures:
    """Ten examples of each intent of CLINC150. An answer is right if it has both intents and no other."""
    data, random = BENCHMARKS["clinc150"](), Random(0)
    examples = draw_shots(in_scope(data.train), 10, train.seed, labels_of)
    pipe, test = train(examples, multi_intent=True), in_scope(data.test)
    pairs = [(a, b) for a, b in (random.sample(test, 2) for _ in range(1000)) if labels_of(a) != labels_of(b)]
    both = [labelled(f"{text_of(a)} and {text_of(b)}", *labels_of(a), *labels_of(b)) for a, b in pairs]
    return score(pipe, both) | {"single": score(pipe, draw(test, 1500, 0)[0])["accuracy"]}


def dev_bots() -> Iterator[tuple[str, Records, Records]]:
    """Yield small bots' names, examples and traffic: MultiDoGO's own, and a corpus's with some intents held out."""
    for domain in MULTIDOGO:
        train, dev = (distinct(read(f"multidogo/{domain}/{split}.tsv.xz")) for split in ("train", "dev"))
        train, dev = (
            [r for r in own if len(labels_of(r) - {"contentonly"}) == len(labels_of(r)) == 1] for own in (train, dev)
        )
        yield domain, draw_shots(shorter_half(in_scope(train)), 15, 0, labels_of), dev
    for name in ("clinc150", "banking77", "hwu64"):
        data = BENCHMARKS[name]()
        intents = sorted({label for each in in_scope(data.train) for label in labels_of(each)})
        for count in (10, 40):
            known = set(Random(count).sample(intents, count))
            dev = [each if labels_of(each) <= known else labelled(text_of(each)) for each in data.dev]
            outside = draw([each for each in dev if not labels_of(each)], 300, 0)[0]
            examples = draw_shots(
                shorter_half([each for each in data.train if labels_of(each) <= known]), 12, 0, labels_of
            )
            yield f"{name}-{count}", examples, [*filter(labels_of, dev), *outside]


def shorter_half(records: Records) -> Records:
    """Authors write plainer texts than customers do, so a bot's examples come from each intent's shorter half."""
    by_intent = groupby(sorted(records, key=lambda each: (min(labels_of(each)), len(text_of(each)))), labels_of)
    return [each for own in (list(group) for _, group in by_intent) for each in own[: (len(own) + 1) // 2]]


def as_typed(traffic: Records) -> Records:
    random = Random(0)
    return [with_typos(each, random) if random.random() < 0.3 else each for each in traffic]


def small_bots(train: Train) -> Figures:
    runs = [score(train(examples), as_typed(traffic)) for _, examples, traffic in dev_bots()]
    for run in runs:
        run["accuracy"] = (1 - OUTSIDE_SHARE) * run["in_scope_accuracy"] + OUTSIDE_SHARE * run["oos_recall"]
    return {name: fmean(run[name] for run in runs) for name in ("accuracy", "no_threshold", "kept", "oos_recall")}


PARTS: dict[str, Callable[[Train], Figures]] = {
    **{each.__name__: each for each in (hint3, joined, small_bots)},
    **{name: partial(ten_shots, name) for name in ("clinc150", "banking77", "hwu64")},
    **{f"nlupp-{count}": partial(nlupp, count) for count in (2, 18)},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--prototypes_only", action="store_true")
    options = parser.parse_args()
    flags, variant = (PROTOTYPES_ONLY, "prototypes") if options.prototypes_only else ({}, "fast")
    for seed in options.seeds:
        for name in options.parts:
            train, start = Train(seed, flags), time.process_time()
            figures = PARTS[name](train) | {"seconds": fmean(train.seconds)}
            words = [name, f"--seeds={seed}", *["--prototypes_only"] * options.prototypes_only]
            rounded = {key: round(float(value), 3) for key, value in figures.items()}
            record(
                f"real_traffic/{name}-{variant}-{seed}",
                rounded,
                seed,
                hardware(),
                (time.process_time() - start) / 60,
                words,
            )


if __name__ == "__main__":
    main()
