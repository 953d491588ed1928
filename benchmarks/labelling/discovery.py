"""Find the intents of labelled texts without their labels, beside plain k-means on the same vectors.

    python -m benchmarks.labelling.discovery banking77 clinc150 hwu64
    python -m benchmarks.labelling.discovery --scale 100000

NMI is over all in-scope test texts, where small talk and ungrouped texts count as two more groups. --scale instead runs
`todkit discover` on that many different user turns of published corpora, for its time and memory.
"""

import argparse
import csv
import logging
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

import todkit
import todkit.discovery
from benchmarks.measuring import corpus_path, hardware, in_fresh_process, peak_megabytes
from benchmarks.recording import minutes_so_far, named_by_arguments, record
from todkit.cli.main import main as todkit_main
from todkit.pipelines.dialogue import DialoguePipeline
from todkit.pipelines.discovery.requests import embed

TEST_SETS = {
    "banking77": "banking77/banking_data/test.csv.gz",
    "clinc150": "clinc150/data/data_full.json.xz",
    "hwu64": "hwu64/test.csv.gz",
}
MANY_TEXTS = ("clinc150/data/data_full.json.xz", "banking77", "hwu64", "multiwoz21_train", "multiwoz21", "sgd", "gsim")


@contextmanager
def timed_embedding() -> Iterator[list[float]]:
    """Gives the seconds of each embedding."""
    seconds: list[float] = []

    def timed(pipe: DialoguePipeline, texts: list[str]) -> np.ndarray:
        start, vectors = time.process_time(), embed(pipe, texts)
        seconds.append(time.process_time() - start)
        return vectors

    with patch.object(todkit.discovery, "embed", timed):
        yield seconds


def agreement(true: list[str], found: list[str]) -> dict[str, float]:
    return {"nmi": 100 * normalized_mutual_info_score(true, found), "ari": 100 * adjusted_rand_score(true, found)}


def quality(name: str, model: str) -> dict[str, float]:
    rows = [each["messages"][0] for each in todkit.load_dialogues(corpus_path(TEST_SETS[name]), "test")]
    texts, true = ([row[key] for row in rows if row["intent"] != "oos"] for key in ("content", "intent"))
    count, start = len(set(true)), time.process_time()
    given = todkit.discover_intents(texts, count, model=model)
    seconds = time.process_time() - start

    pipe = todkit.load(model)
    vectors = embed(pipe, texts)
    row_of = {text: row for row, text in enumerate(texts)}
    with patch.object(todkit.discovery, "embed", lambda _, wanted: vectors[[row_of[text] for text in wanted]]):
        chosen = todkit.discover_intents(texts, model=pipe)
    runs = [agreement(true, KMeans(count, random_state=seed).fit_predict(vectors).tolist()) for seed in range(5)]
    return {
        "texts": len(texts),
        "intents": count,
        **agreement(true, given.labels),
        **{f"kmeans_{key}": statistics.fmean(run[key] for run in runs) for key in runs[0]},
        "small_talk": given.labels.count("small_talk"),
        "outliers": given.labels.count("(ungrouped)"),
        "seconds": seconds,
        "found": len(chosen.intents),
        "found_nmi": agreement(true, chosen.labels)["nmi"],
    }


def user_turns(count: int) -> list[str]:
    texts: dict[str, None] = {}
    for source in MANY_TEXTS:
        messages = (message for each in todkit.load_dialogues(corpus_path(source)) for message in each["messages"])
        texts |= dict.fromkeys(
            each["content"] for each in messages if each["role"] == "user" and each["content"].strip()
        )
        if len(texts) >= count:
            return list(texts)[:count]
    raise SystemExit(f"The corpora have only {len(texts)} different user turns.")


def cost(file: Path, model: str) -> dict[str, float]:
    start = time.process_time()
    with timed_embedding() as seconds:
        if status := todkit_main(["discover", str(file), "--output_dir", str(file.parent), "--model", model]):
            raise SystemExit(status)
    return {
        "seconds": time.process_time() - start,
        "embedding_seconds": sum(seconds),
        "peak_megabytes": peak_megabytes(),
        "page_megabytes": file.with_name("report.html").stat().st_size / 2**20,
    }


def scale(count: int, model: str) -> dict[str, float]:
    with TemporaryDirectory() as folder:
        with (file := Path(folder, "texts.csv")).open("w", encoding="utf-8", newline="") as table:
            csv.writer(table).writerows([text] for text in ("text", *user_turns(count)))
        return {"texts": count, **in_fresh_process(cost, file, model)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpora", nargs="*", metavar="CORPUS", help=", ".join(TEST_SETS))
    parser.add_argument("--scale", type=int, metavar="N")
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    options = parser.parse_args()
    logging.getLogger("todkit").setLevel(logging.ERROR)
    model = [] if options.model == parser.get_default("model") else ["--model", options.model]
    for words in [[name] for name in options.corpora] + [["--scale", str(options.scale)]] * bool(options.scale):
        start = minutes_so_far()
        figures = scale(options.scale, options.model) if words[1:] else quality(words[0], options.model)
        rounded = {key: round(value, 2) for key, value in figures.items()}
        name = named_by_arguments("discovery/intents", words + model)
        record(name, rounded, 0, hardware(), minutes_so_far() - start, words + model)


if __name__ == "__main__":
    main()
