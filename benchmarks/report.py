"""Write docs/results.md and its plots from the files in `results/` and the text of `results_page.md`.

python benchmarks/report.py
"""

import argparse
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import product
from pathlib import Path
from statistics import mean
from typing import Any

from figures import STARTS, TASKS, amounts, metrics, of_every_seed, results, study_scores, values, with_spread
from recording import ROOT

Rows = Iterable[Iterable[object]]

PAGE = ROOT / "docs" / "results.md"
# A row's title, metric, our run, the run with the paper's head, and the best published figure.
_FULL_RUNS = (
    ("CLINC150 accuracy, 1-shot", "accuracy", "study/intent-1-backbone-?", "clinc150-paper_head-shots-1-*", 42.5),
    ("the same, 10-shot", "accuracy", "study/intent-10-backbone-?", "clinc150-paper_head-shots-10-*", 77.3),
    ("the same, all rows", "accuracy", "tasks/clinc150-num_train_epochs-1-42", "clinc150-paper_head-head*", 86.6),
    ('MultiWOZ acts, micro F1, "10%"', "micro_f1", "tasks/multiwoz-acts-bf16-42", "multiwoz-acts-paper_head-*", 90.2),
    ("MultiWOZ 1-of-100", "1_of_100", "tasks/multiwoz-response-42", "multiwoz-response-paper_head-*", 65.8),
)
# A row's title, our run, and what others published.
_STATE_RUNS = (
    ("MultiWOZ 2.1, one pass over all", "multiwoz-dst-num_train_epochs-1-42", "TOD-BERT 48.0, STAR 56.4"),
    ("the same time, with the paper's head", "multiwoz-dst-paper_head-*", ""),
    ("MultiWOZ 2.1, 843 dialogues", "multiwoz-dst-843-42", "TOD-BERT 39.5"),
    ("WOZ 2.0", "woz-42", "about 90.5"),
)
_ENTITY_RUNS = (("SNIPS", "snips-42", "JointBERT 96.9"), ("RESTAURANTS-8k", "restaurants8k-42", ""))
_ALSO = {
    "in_scope_accuracy": "in scope",
    "oos_recall": "out-of-scope recall",
    "macro_f1": "macro F1",
    "3_of_100": "3-of-100",
}
_LANGUAGES = {
    "en": "English",
    "de": "German",
    "it": "Italian",
    "id": "Indonesian",
    "tr": "Turkish",
    "ar": "Arabic",
    "zh": "Chinese",
}
_STEP_BASELINES = (
    ("stock BERT", "stock", "ratio"),
    ("stock BERT, sorted by length", "sorted_stock", "sorted_stock_ratio"),
    ("todkit 0.1.0", "revision", "revision_ratio"),
)
_SYSTEMS = ("fast", "paper", "concatenation")


def table(heads: str, rows: Rows, words: int = 1) -> str:
    """`heads` are divided by `|`. The first `words` columns are text, and the others numbers."""
    names = heads.split("|")
    lines = [names, ["---" if number < words else "--:" for number in range(len(names))], *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def study() -> str:
    rows = []
    for job, task in TASKS.items():
        for amount in amounts(job):
            scores = [with_spread(study_scores(job, amount, start)) for start in STARTS]
            published = " / ".join(str(each or "–") for each in task.published.get(amount, ()))
            rows.append([task.title, f"{amount} {task.unit}", *scores, published])
    return table("Task|Labels|backbone|mlm|jnt|blend|Published", rows, 2)


def probes() -> str:
    titles = ("Intent accuracy", "Slots that a turn changes, micro F1", "Acts, micro F1", "1-of-100, no probe")
    rows = (
        [title, *(with_spread(of_every_seed(f"study/probe-{start}", job)) for start in STARTS)]
        for job, title in zip(TASKS, titles, strict=True)
    )
    return table("Frozen encoder|backbone|mlm|jnt|blend", rows)


def shares() -> str:
    runs = {result["command"].split("share-")[1].split()[0]: result["metrics"] for result in results("study/share-*")}
    rows = ([share, *(f"{each:.1f}" for each in (*run.values(), mean(run.values())))] for share, run in runs.items())
    return table("`backbone_share`|Intent|Slots|Acts|1-of-100|Mean", rows, 0)


def _test_score(pattern: str, metric: str) -> str:
    spread = results(pattern)[0]["metrics"].get("test_sd")
    return with_spread(values(pattern, "test", metric)) + (f" ± {spread[metric]}" if spread else "")


def tasks() -> str:
    def minutes(pattern: str) -> str:
        return f"{mean(each['metrics'].get('minutes', each['minutes']) for each in results(pattern)):.2g}"

    rows = []
    for title, metric, ours, paper_head, published in _FULL_RUNS:
        known = results(ours)[0]["metrics"]["test"]
        also = ", ".join(f"{words} {_test_score(ours, name)}" for name, words in _ALSO.items() if name in known)
        runs = [cell for run in (ours, f"tasks/{paper_head}") for cell in (_test_score(run, metric), minutes(run))]
        rows.append([title, *runs, published, also])
    return table("Task|`fast`|Minutes|Paper's head|Minutes|Published|`fast`, also", rows)


def _runs_table(heads: str, runs: Iterable[tuple[str, str, str]], names: Iterable[str]) -> str:
    rows = []
    for title, name, published in runs:
        (run,) = results(f"tasks/{name}")
        scores = (f"{run['metrics']['test'][each]:.1f}" for each in names)
        rows.append([title, *scores, f"{run['minutes']:.0f}", published])
    return table(f"Data|{heads}|Minutes|Published", rows)


def states() -> str:
    names = ("joint_accuracy", "slot_accuracy", "calibration_error")
    return _runs_table("Joint accuracy|Slot accuracy|Calibration error", _STATE_RUNS, names)


def entities() -> str:
    return _runs_table("F1|Precision|Recall", _ENTITY_RUNS, ("f1", "precision", "recall"))


def schemas() -> str:
    run, names = metrics("schemas/score"), ("exact", "any_spelling", "calibration_error")
    rows = (
        [kind.capitalize(), f"{run[kind]['frames']:,}", *(f"{run[kind][name]:.1f}" for name in names), published]
        for kind, published in (("seen", 88.0), ("unseen", 67.0), ("all", 72.2))
    )
    return table("Services|Frames|Exact but for letter case|With spellings merged|Calibration error|SGP-DST", rows)


def transfer() -> str:
    run = {name: f"{each['joint_accuracy']:.1f}" for name, each in metrics("schemas/transfer").items()}
    rows = ([count, run[f"schema_{count}"], run.get(f"tracker_{count}", "")] for count in (0, 20, 100))
    return table("WOZ training dialogues|From the SGD checkpoint|The tracker, from MiniLM", rows, 0)


def multitask() -> str:
    titles = {
        "multiwoz": {"dst": "state, joint accuracy", "acts": "acts, micro F1", "response": "1-of-100"},
        "snips": {"intent": "intent accuracy", "entities": "entities, F1"},
    }
    rows = []
    for corpus, name in (("multiwoz", "MultiWOZ"), ("snips", "SNIPS")):
        run = metrics(f"multitask/{corpus}")
        for job, title in (titles[corpus] | {"live": "milliseconds for a live turn"}).items():
            rows.append([f"{name}: {title}", *(f"{run[job][side]:.1f}" for side in ("one", "single"))])
    return table("Measure|One model|Single models", rows)


def serving() -> str:
    run, rows = metrics("speed/serving"), []
    for kind, clients in product(("conversations", "texts"), (32, 1)):
        own = run[f"{kind}_{clients}"]
        cells = (
            f"{own[f'todkit_{name}']:.0f} / {own[f'plain_{name}']:.0f} = {own[f'{name}_ratio']:.2f}"
            for name in ("requests_a_second", "median_ms", "p95_ms")
        )
        rows.append([kind.capitalize(), clients, *cells, f"{own['wrong']} of {own['requests']}"])
    return table("Requests|Clients|Requests a second|Median, ms|95th percentile, ms|Unlike the pipeline's", rows)


def languages() -> str:
    codes = results("tasks/xsid-?")[0]["metrics"]
    scores = [with_spread(of_every_seed("tasks/xsid", code)) for code in codes]
    return table("|".join(_LANGUAGES[code] for code in codes), [scores], 0)


def out_of_scope() -> str:
    names = ("threshold", "in_scope_accuracy", "cost", "caught", "gibberish_caught")
    rows = ([data, *(run.get(name, "") for name in names)] for data, run in metrics("tasks/out-of-scope").items())
    return table("Data|Threshold|In-scope accuracy|Cost|Out-of-scope rows caught, %|Gibberish caught, %", rows)


def discovery() -> str:
    names = ("texts", "intents", "seconds", "nmi", "kmeans_nmi", "found", "found_nmi")
    runs = {data: metrics(f"discovery/intents-{data.lower()}") for data in ("BANKING77", "CLINC150", "HWU64")}
    rows = ([data, *(round(run[name], 1) for name in names)] for data, run in runs.items())
    return table("Data|Texts|Intents|Seconds|NMI|NMI of k-means|Intents found|Their NMI", rows)


def persona() -> str:
    names = ("minutes", "perplexity", "swapped_perplexity", "predictor_auc")
    rows = ([f"`{each}`", *(metrics(f"persona/dial-{each}").get(name, "") for name in names)] for each in _SYSTEMS)
    return table("System|Minutes|Perplexity|With a swapped persona|Predictor's AUC", rows)


def dial() -> str:
    names = ("persona_rate", "chance_persona_rate", "recited", "f1", "distinct_2")
    rows = (
        [f"`{system}`", key.partition("_at_")[2], *(each[name] for name in names)]
        for system in _SYSTEMS
        for key, each in metrics(f"persona/dial-{system}").items()
        if key.startswith("generated")
    )
    return table("System|α|Persona rate|Chance|Recited|F1|Distinct-2", rows)


def rule() -> str:
    half = metrics("persona/rule")["kvpi_second_half"]
    rows = ([name, *half[name].values()] for name in ("always true", "shows_persona"))
    return table('Finding "entailed"|Precision|Recall|F1|Fires on entailed|irrelevant|contradicted', rows)


def speed() -> str:
    steps = {
        "MiniLM, batch 32": "speed/pretrain_step-against-b49b4d5",
        "BERT-base, batch 8": "speed/pretrain_step-*-model-*",
    }
    tracking, talk, memory = (metrics(f"speed/{name}") for name in ("tracking", "persona", "memory"))
    rows: list[tuple[Any, ...]] = [
        (f"Pre-training step, seconds: {title}", baseline, run[f"{side}_seconds"], run["tuned_seconds"], run[ratio])
        for title, run in zip(steps, map(metrics, steps.values()), strict=True)
        for baseline, side, ratio in _STEP_BASELINES
    ]
    for name, title, baseline in (
        ("contrastive", "Contrastive pairs a second", "`MultipleNegativesRankingLoss`"),
        ("embedding", "Dialogues embedded a second", "`SentenceTransformer.encode`"),
    ):
        windows = metrics(f"speed/{name}").items()
        rows += [(f"{title}, window {size}", baseline, *run.values()) for size, run in windows]
    rows += [
        ("Peak MB at an RCL batch of 512", "a batch of 32", *memory.values()),
        (
            f"Tracking {tracking['turns']} turns, seconds",
            "stock BERT, no head",
            *(tracking[name] for name in ("stock_seconds", "todkit_seconds", "speed")),
        ),
        (
            "Persona replies trained a second",
            "one padded example a reply",
            *(talk[name] for name in ("padded_replies_per_second", "replies_per_second", "training_ratio")),
        ),
        (
            "Persona tokens decoded a second",
            "stock GPT-2",
            *(talk[name] for name in ("gpt2_tokens_per_second", "tokens_per_second", "decoding_ratio")),
        ),
    ]
    shown = ([*row[:2], *(f"{each:.4g}" for each in row[2:4]), f"**{row[4]:.3g}x**"] for row in rows)
    return table("Measure|Against|Baseline|todkit|Ratio", shown, 2)


def starts() -> str:
    rows = ([f"`{job}`", *metrics(f"speed/start-{job}").values()] for job in ("pretrain", "intent"))
    return table("Job|Seconds at 1,000 dialogues|At 100,000|Ratio", rows)


def inference() -> str:
    names, run = ("speedup_batch_1", "speedup_batch_32", "accuracy", "same_intent"), metrics("speed/inference")
    titles = {"float32": "float32", "bf16": '`dtype="bf16"`', "int8": '`dtype="int8"`', "onnx_int8": "ONNX int8"}
    rows = ([title, *(run[key][name] for name in names)] for key, title in titles.items())
    return table("Model|Speed, batch 1|Speed, batch 32|Accuracy|Same answer as float32, %", rows)


def onnx() -> str:
    names, run = ("median_ms", "p95_ms", "speedup", "megabytes", "accuracy", "same_intent"), metrics("onnx")
    titles = {"pytorch": "PyTorch", "onnx": "ONNX", "onnx_int8": "ONNX int8"}
    rows = ([title, *(run[key][name] for name in names)] for key, title in titles.items())
    return table("Runtime|Median ms|95th percentile|Speed|MB|Accuracy|Same answer, %", rows)


def loading() -> str:
    names = ("dialogues", "file_megabytes", "first_seconds", "again_seconds", "private_megabytes")
    rows = ([f"{run[name]:,}" for name in names] for run in metrics("speed/loading")["runs"])
    return table("Dialogues|File, MB|First load, s|From the cache, s|Private memory, MB", rows, 0)


def commands() -> str:
    groups = defaultdict(list)
    for result in results("**/*"):
        command = re.sub(r" --only \S+", "", result["command"]).removeprefix("python benchmarks/")
        groups[command, result["hardware"]].append(result)
    rows = []
    for (command, hardware), runs in groups.items():
        commit = " ".join(sorted({run["commit"] + "†" * ("transcribed" in run) for run in runs}))
        seeds = sorted({seed for run in runs for seed in re.findall(r"\d+", str(run["seed"]))})
        minutes = sum(run["minutes"] or 0 for run in runs)
        rows.append([f"`{command}`", hardware, commit, " ".join(seeds), f"{minutes:.1f}" if minutes else ""])
    return table("Command|Hardware|Commit|Seeds|Minutes", rows, 4)


TABLES: list[Callable[[], str]] = [
    study,
    probes,
    shares,
    tasks,
    states,
    schemas,
    transfer,
    entities,
    multitask,
    serving,
    languages,
    out_of_scope,
    discovery,
    persona,
    dial,
    rule,
    speed,
    starts,
    inference,
    onnx,
    loading,
    commands,
]


def fill(match: re.Match[str]) -> str:
    """`{{name}}` is a table. `{{pattern key key}}` is a metric, as a mean with its spread where several runs match."""
    name, *keys = match[1].split()
    if not keys:
        return next(each for each in TABLES if each.__name__ == name)()
    found = values(name, *keys)
    return (
        with_spread(found)
        if len(found) > 1
        else f"{found[0]:,}"
        if isinstance(found[0], int)
        else str(round(found[0], 1 if found[0] > 10 else 2))
    )


def page() -> str:
    return re.sub(r"\{\{(.+?)\}\}", fill, Path(__file__).with_name("results_page.md").read_text(encoding="utf-8"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if the page is out of date")
    if not parser.parse_args().check:
        from plots import draw_all  # needs the `plot` extra

        PAGE.write_text(page(), encoding="utf-8")
        draw_all(PAGE.with_name("images"))
    elif PAGE.read_text(encoding="utf-8") != page():
        raise SystemExit(f"{PAGE} is out of date. Run python benchmarks/report.py.")


if __name__ == "__main__":
    main()
