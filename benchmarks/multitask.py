"""One model for every answer, against a model for each, when both sides train for the same time in all.

    python benchmarks/multitask.py multiwoz --minutes 6
    python benchmarks/multitask.py snips --minutes 3

It also times live conversations on the test dialogues: the one model, and the single ones together.
"""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import hardware, limits_on_cpu_time
from recording import record
from tasks import BENCHMARKS, Records, multiwoz, run_todkit, write_files

import todkit
from todkit.corpora.splits import draw
from todkit.dialogue import Json

SEED, TEST_DIALOGUES, LIVE_DIALOGUES, REPLIES = 42, 300, 20, 1000
METRICS = {
    "multiwoz": {"dst": "joint_accuracy", "acts": "micro_f1", "response": "1_of_100"},
    "snips": {"intent": "accuracy", "entities": "f1"},
}


def live_milliseconds(sides: dict[str, Sequence[Path]], dialogues: Records) -> dict[str, float]:
    """Each side's mean time for a turn. They take turns dialogue by dialogue, so that both meet the same load."""
    pipes = {side: [todkit.load(folder) for folder in folders] for side, folders in sides.items()}
    seconds = dict.fromkeys(sides, 0.0)
    for dialogue in dialogues:
        for side, own in pipes.items():
            conversations, start = [pipe.conversation() for pipe in own], time.process_time()
            for message in dialogue["messages"]:
                for each in conversations:
                    each.add(message["role"], message["content"])
            seconds[side] += time.process_time() - start
    turns = sum(len(dialogue["messages"]) for dialogue in dialogues)
    return {side: round(1000 * each / turns, 2) for side, each in seconds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", choices=METRICS)
    parser.add_argument("--minutes", type=float, required=True, help="of CPU time in training, for each side")
    options = parser.parse_args()
    metrics = METRICS[options.corpus]
    data = BENCHMARKS["snips"]() if options.corpus == "snips" else multiwoz("dst")
    if options.corpus == "multiwoz":
        data = data._replace(test=draw(data.test, TEST_DIALOGUES, 0)[0])
    with TemporaryDirectory() as name, limits_on_cpu_time():
        folder, reports = Path(name), {}
        for job in (*metrics, "all"):
            own = data._replace(job=job, ontology=data.ontology if job in ("dst", "all") else None)
            words = [*write_files(own, folder, True), f"--output_dir={folder / job}", f"--max_candidates={REPLIES}"]
            words += [f"--max_minutes={options.minutes / (1 if job == 'all' else len(metrics))}", f"--seed={SEED}"]
            reports[job] = run_todkit(["train", *words, "--without_closing_turn", "--per_device_eval_batch_size=16"])
        sides = {"one": [folder / "all"], "single": [folder / job for job in metrics]}
        live = live_milliseconds(dict(sides), data.test[: LIVE_DIALOGUES * (1 if data.ontology else 10)])
    found: dict[str, Json] = {
        job: {
            "one": reports["all"]["test"]["after"][f"{job}_{metric}"],
            "single": reports[job]["test"]["after"][metric],
            "one_on_dev": reports["all"]["dev"]["after"][f"{job}_{metric}"],
            "single_on_dev": reports[job]["dev"]["after"][metric],
        }
        for job, metric in metrics.items()
    }
    found |= {"steps": {job: each["steps"] for job, each in reports.items()}, "minutes": options.minutes}
    found["live"] = {**live, "ratio": round(live["single"] / live["one"], 2)}
    record(f"multitask/{options.corpus}", found, SEED, hardware(), time.process_time() / 60)


if __name__ == "__main__":
    main()
