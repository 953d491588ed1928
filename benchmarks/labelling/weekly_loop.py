"""What a bot's team gains from `crossval`, its marks on wrong labels, `discover --known` and `evaluate --baseline`.

    python -m benchmarks.labelling.weekly_loop folds flipped known gate [--dev]

--dev takes HWU64 for `flipped` and `known`, on which their settings were chosen.
"""

import argparse
import csv
import json
import random
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import todkit
from benchmarks.measuring import hardware
from benchmarks.recording import record
from benchmarks.understanding.tasks import read
from todkit.corpora.records import to_record
from todkit.evaluation.regression import compare
from todkit.evaluation.reports.outcomes import Review
from todkit.evaluation.tasks.intent import IntentEvaluator
from todkit.inference.pipeline import TaskPipeline

Rows = list[tuple[str, str]]  # texts with their intents
SEED, FLIPPED_SHARE, LABELLED = 0, 0.05, 200


def rows_of(corpus: str, split: str | None = None) -> Rows:
    pairs = ((each["messages"][0]["content"], each["messages"][0]["intent"]) for each in read(corpus, split))
    return [pair for pair in pairs if pair[1] != "oos"]


def shots(rows: Rows, count: int) -> tuple[Rows, Rows]:
    """Draw that many rows of each intent, and return the rest too."""
    drawn: dict[str, Rows] = {}
    rest: Rows = []
    for row in random.Random(SEED).sample(rows, len(rows)):
        own = drawn.setdefault(row[1], [])
        (own if len(own) < count else rest).append(row)
    return [row for own in drawn.values() for row in own], rest


def dialogues(rows: Rows) -> list[dict[str, Any]]:
    return [{"messages": [{"role": "user", "content": text, "intent": intent}]} for text, intent in rows]


def trained(rows: Rows, **flags: Any) -> TaskPipeline:
    with TemporaryDirectory() as folder:
        return todkit.train("intent", dialogues(rows), folder, disable_tqdm=True, **flags)


def review(pipe: TaskPipeline, rows: Rows) -> Review:
    evaluator = IntentEvaluator(pipe.model.config)
    return evaluator.review(evaluator.answer(pipe.predictor, list(map(to_record, dialogues(rows)))), pipe.predictor)


def percent(flags: Sequence[bool]) -> float:
    return round(100 * sum(flags) / max(len(flags), 1), 2)


def folds(_: bool) -> dict[str, Any]:
    """Whole commands, in CPU seconds, on 20 examples of each of 30 of BANKING77's intents."""
    seconds = {}
    with TemporaryDirectory() as folder:
        rows = shots(rows_of("banking77", "train"), 20)[0][:600]
        (data := Path(folder, "bot.jsonl")).write_text("".join(json.dumps(each) + "\n" for each in dialogues(rows)))
        for command, flags in (("train", [f"--output_dir={folder}/model"]), ("crossval", [])):
            start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            subprocess.run([sys.executable, "-m", "todkit", command, "intent", data, *flags], check=True)
            seconds[command] = round(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start, 1)
    return seconds | {"ratio": round(seconds["crossval"] / seconds["train"], 2)}


def flipped(is_dev: bool) -> dict[str, Any]:
    """Give a twentieth of the 20-shot labels a random other intent, and see which rows the report marks."""
    rows, generator = shots(rows_of("hwu64" if is_dev else "banking77", "train"), 20)[0], random.Random(SEED)
    names = {intent for _, intent in rows}
    flips = set(generator.sample(range(len(rows)), round(FLIPPED_SHARE * len(rows))))
    for number in sorted(flips):
        rows[number] = rows[number][0], generator.choice(sorted(names - {rows[number][1]}))
    found = todkit.cross_validate("intent", dialogues(rows), disable_tqdm=True)
    wrong = [each for each in found.reviews["intent"].outcomes if not each.is_right]
    if is_dev:
        print(json.dumps([(each.dialogue in flips, each.lead, each.confidence) for each in wrong]))
    marked = {each.dialogue for each in wrong if each.is_likely_mislabelled}
    return {
        "flips": len(flips),
        "errors": len(wrong),
        "marked": len(marked),
        "precision": percent([number in flips for number in marked]),
        "recall": percent([number in marked for number in flips]),
    }


def known(is_dev: bool) -> dict[str, Any]:
    """Train on ten examples of four fifths of the intents, label 200 rows of a log of all, and train again."""
    corpus, generator = "hwu64" if is_dev else "clinc150", random.Random(SEED)
    first, rest = shots(rows_of(corpus, "train"), 10)
    names, log = sorted({intent for _, intent in first}), dict(generator.sample(rest, 3000))
    unknown, test = set(generator.sample(names, len(names) // 5)), rows_of(corpus, "dev" if is_dev else "test")
    first = [row for row in first if row[1] not in unknown]
    with TemporaryDirectory() as folder:
        todkit.discover_intents(list(log), known=(pipe := trained(first))).save(folder)
        with Path(folder, "intents.csv").open(encoding="utf-8-sig", newline="") as file:
            listed = [row["text"] for row in csv.DictReader(file)]
    choices = {"discover": listed[:LABELLED], "random": generator.sample(list(log), LABELLED)}
    pipes = {name: trained(first + [(text, log[text]) for text in texts]) for name, texts in choices.items()}
    figures = {
        name: percent([each.is_right for each in review(own, test).outcomes])
        for name, own in ({"before": pipe} | pipes).items()
    }
    gains = [figures[name] - figures["before"] for name in choices]
    new_rows = {f"{name}_new_rows": sum(log[text] in unknown for text in own) for name, own in choices.items()}
    return figures | new_rows | {"listed": len(listed), "log": len(log), "ratio": round(gains[0] / gains[1], 2)}


def gate(_: bool) -> dict[str, Any]:
    """A bot of 15 of BANKING77's intents, against itself with other seeds, and with two intents' labels swapped."""
    rows = shots(rows_of("banking77", "train"), 10)[0][:150]
    names = sorted({intent for _, intent in rows})
    test = [row for row in rows_of("banking77", "test") if row[1] in names]
    old = {"intent": review(trained(rows, seed=SEED), test)}
    others = [compare(old, {"intent": review(trained(rows, seed=seed), test)}) for seed in range(1, 11)]
    swap = {names[0]: names[1], names[1]: names[0]}
    swapped = compare(old, {"intent": review(trained([(text, swap.get(own, own)) for text, own in rows]), test)})
    return {
        "test_rows": len(test),
        "seeds": len(others),
        "seeds_passed": sum(not each.failures for each in others),
        "most_broken_by_a_seed": max(len(each.broken) for each in others),
        "swap_failed": bool(swapped.failures),
        "broken_by_the_swap": len(swapped.broken),
    }


def main() -> None:
    parts: dict[str, Callable[[bool], dict[str, Any]]] = {each.__name__: each for each in (folds, flipped, known, gate)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--dev", action="store_true")
    options = parser.parse_args()
    for name in options.parts:
        start, figures = time.monotonic(), parts[name](options.dev)
        words = [name, *["--dev"] * options.dev]
        record(
            f"weekly_loop/{name}{'_dev' * options.dev}",
            figures,
            SEED,
            hardware(),
            (time.monotonic() - start) / 60,
            words,
        )


if __name__ == "__main__":
    main()
