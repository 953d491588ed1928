"""The tables of the results page. Each public function gives one, as Markdown."""

import html
import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import product
from typing import Any

from benchmarks.recording import RESULTS, runs_of
from benchmarks.report.figures import metrics, results, table, values, with_spread

# A row's title, our run, its metric, and what others published.
_STATE_RUNS = (
    ("MultiWOZ 2.1, joint accuracy", "state/multiwoz-dst-*", "joint_accuracy", "TOD-BERT 48.0, STAR 56.4"),
    ("MultiWOZ 2.1, slot accuracy", "state/multiwoz-dst-*", "slot_accuracy", ""),
    ("MultiWOZ 2.1, calibration error", "state/multiwoz-dst-*", "calibration_error", ""),
    ("WOZ 2.0, joint accuracy, from MiniLM", "state/woz-42", "joint_accuracy", "about 90.5"),
)
_ENTITY_RUNS = (
    ("SNIPS, F1", "entities/snips-42", "f1", "JointBERT 96.9"),
    ("RESTAURANTS-8k, F1", "entities/restaurants8k-42", "f1", ""),
)
_TURN_RUNS = (
    ("Acts of the last turn, micro F1", "tasks/multiwoz-acts-without*", "micro_f1", "TOD-BERT 90.2"),
    ("Acts of the next turn, micro F1", "tasks/multiwoz-next-acts-without*", "micro_f1", ""),
    ("Replies, 1-of-100", "tasks/multiwoz-response-without*", "1_of_100", "TOD-BERT 65.8, BERT 47.5"),
    ("Replies, 3-of-100", "tasks/multiwoz-response-without*", "3_of_100", ""),
)
# A row's title, its runs from MiniLM and from the starter, and the keys of its metric.
_BACKBONE_RUNS = (
    ("State, joint accuracy, 84 dialogues", "starter/few_dialogues-dev-", "all-*", "shipped-1", ["joint_accuracy"]),
    ("Acts, micro F1, 84 dialogues", "starter/few_dialogues-dev-", "all-*", "shipped-1", ["micro_f1"]),
    (
        "Next acts, F1, 100 steps",
        "tasks/multiwoz-next-acts-dev_only-",
        "*MiniLM*",
        "*starter*",
        ["dev", "micro_f1"],
    ),
    ("Replies, 1-of-100, 54 steps", "tasks/multiwoz-response-dev_only-", "*minutes*", "*starter*", ["dev", "1_of_100"]),
    *(
        (f"Intents, accuracy on {name}", "starter/intents-test-", "all-*", "shipped-1", [name.lower()])
        for name in ("CLINC150", "BANKING77", "HWU64", "HINT3")
    ),
)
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
)
_PERSONA_CORPORA = {"spc": "Synthetic-Persona-Chat", "convai2": "ConvAI2"}
_FAST_PERSONA = "persona/run-fast-minutes-*"


def _beside_published(runs: Iterable[tuple[str, str, str, str]]) -> str:
    rows = []
    for title, name, metric, published in runs:
        (run,) = results(name)
        rows.append([title, f"{run['metrics']['test'][metric]:.1f}", f"{run['minutes']:.0f}", published])
    return table("Measure|todkit|Minutes|Published", rows)


def turns() -> str:
    return _beside_published(_TURN_RUNS)


def states() -> str:
    return _beside_published(_STATE_RUNS)


def entities() -> str:
    return _beside_published(_ENTITY_RUNS)


def starter() -> str:
    sgd = metrics("starter/sgd-test-shipped-1")
    rows = [
        [f"SGD, {kind} services, frames", sgd["dialogues"], f"{sgd[kind]['any_spelling']:.1f}"]
        for kind in ("seen", "unseen")
    ]
    for title, name in (("WOZ 2.0", "woz"), ("MultiWOZ 2.1", "multiwoz"), ("MultiDoGO's insurance", "insurance")):
        run = metrics(f"starter/{name}-test-shipped-1")
        rows.append([f"{title}, turns", run["dialogues"], f"{run['joint_accuracy']:.1f}"])
    return table("Data|Dialogues|Right", rows)


def backbones() -> str:
    rows = (
        [title, *(with_spread(values(start + end, *keys)) for end in ends)]
        for title, start, *ends, keys in _BACKBONE_RUNS
    )
    return table("Measure|From MiniLM|From the starter", rows)


def few_entities() -> str:
    names = {
        "hotels": "NLU++ hotels, four folds",
        "insurance": "MultiDoGO's insurance, 100 turns",
        "restaurants": "RESTAURANTS-8k, 256 texts",
    }
    rows = (
        [title, *(with_spread(values(f"few_entities/{name}-{each}-*", "f1")) for each in ("plain", "fast"))]
        for name, title in names.items()
    )
    return table("Training data|Swapped entities only|`fast`", rows)


def typed_values() -> str:
    run = metrics("typed_values/hotels")
    rows = (
        [name, *(run[name][key] for key in ("spans", "right", "unsure", "libraries"))]
        for name in ("date", "time", "number")
    )
    return table("Type|Spans|Right|`None`|dateparser or text2num alone", rows)


def languages() -> str:
    return table("|".join(_LANGUAGES.values()), [[with_spread(values("languages/*", code)) for code in _LANGUAGES]], 0)


def _traffic(run: str, variant: str, metric: str) -> str:
    return with_spread(values(f"real_traffic/{run}-{variant}-*", metric))


def real_traffic() -> str:
    names = ("accuracy", "no_threshold", "kept", "calibration_error", "seconds")
    runs = product(
        ("HINT3", "CLINC150", "BANKING77", "HWU64"), {"prototypes": "prototypes only", "fast": "`fast`"}.items()
    )
    rows = (
        [data, title, *(_traffic(data.lower(), variant, name) for name in names)] for data, (variant, title) in runs
    )
    heads = "Data|Model|Accuracy|In scope, no threshold|Right answers kept, %|Calibration error|Training, s"
    return table(heads, rows, words=2)


def real_traffic_tests() -> str:
    both = (
        ("BANKING77, points lost to typos", "banking77", "typo_loss"),
        ("Refusals not answered as the request, %", "clinc150", "refusals_heeded"),
        ("Refusals that get some other intent, %", "clinc150", "refusals_elsewhere"),
        ("One answer of CLINC150, ms", "clinc150", "milliseconds"),
    )
    several = (
        ("NLU++ banking, micro F1, from 2 folds", "nlupp-2", "micro_f1"),
        ("NLU++ banking, micro F1, from 18 folds", "nlupp-18", "micro_f1"),
        ("`--multi_intent`: joined texts, %", "joined", "accuracy"),
        ("`--multi_intent`: single in-scope texts, with the threshold, %", "joined", "single"),
    )
    rows = [[title, *(_traffic(run, each, name) for each in ("prototypes", "fast"))] for title, run, name in both]
    rows += [[title, "", _traffic(run, "fast", name)] for title, run, name in several]
    return table("Test|Prototypes only|`fast`", rows)


def discovery() -> str:
    names = ("texts", "intents", "seconds", "nmi", "kmeans_nmi", "found", "found_nmi")
    runs = {data: metrics(f"discovery/intents-{data.lower()}") for data in ("BANKING77", "CLINC150", "HWU64")}
    rows = ([data, *(round(run[name], 1) for name in names)] for data, run in runs.items())
    return table("Data|Texts|Intents|Seconds|NMI|NMI of k-means|Intents found|Their NMI", rows)


def persona() -> str:
    rows = []
    for key, corpus in _PERSONA_CORPORA.items():
        run = metrics(_FAST_PERSONA)[key]
        shown = (
            run[alpha][name] for name in ("rate_where_related", "rate_elsewhere") for alpha in ("predicted", "at_mean")
        )
        rows.append([corpus, *(f"{run[name]:.2f}" for name in ("perplexity", "predictor_auc", "alpha")), *shown])
    heads = "Test set|Perplexity|Predictor's AUC|Mean α|Shown where due|at the mean α|Shown elsewhere|at the mean α"
    return table(heads, rows)


def dial() -> str:
    names = ("persona_rate", "chance_persona_rate", "recited", "convai2_f1", "distinct_2_of_50")
    rows = ([alpha, *(each[name] for name in names)] for alpha, each in metrics(_FAST_PERSONA)["dial"].items())
    return table("α|Persona rate|Chance|Recited|F1|Distinct-2", rows)


def routings() -> str:
    rows = []
    for title, name in (("`routed`", "routed-*"), ("`fast`, with joint routing", "fast-model-*")):
        run = metrics(f"persona/run-{name}")
        written = [run["dial"]["predicted"]["distinct_2_of_50"], *(run["dial"][at]["persona_rate"] for at in "01")]
        rows.append([title, run["steps"], *(f"{run[key]['perplexity']:.2f}" for key in _PERSONA_CORPORA), *written])
    return table("Recipe|Steps|Perplexity|on ConvAI2|Distinct-2|Persona rate at α = 0|at α = 1", rows)


def ablations() -> str:
    runs = (
        ("`routed`", "whole", "own"),
        ("at α = 0", "whole", "at_0"),
        ("at α = 1", "whole", "at_1"),
        ("without the language-model loss", "no_language_model_loss", "own"),
        ("without attribute embeddings", "no_attributes", "own"),
        ("without the predictor, at α = 0.5", "no_predictor", "own"),
    )
    digits = {"perplexity": 2, "related_perplexity": 2, "f1": 1, "distinct_2": 1, "persona_rate": 1}
    rows = (
        [title, *(f"{metrics(f'persona_ablations/{run}')[alpha][name]:.{count}f}" for name, count in digits.items())]
        for title, run, alpha in runs
    )
    return table("System|Perplexity|of persona-related replies|F1|Distinct-2|Persona rate", rows)


def _as_text(cell: str) -> str:
    return re.sub(r"([\\|*_`\[\]])", r"\\\1", html.escape(" ".join(cell.split()), quote=False))


def replies() -> str:
    rows = (map(_as_text, row) for row in metrics("persona/replies")["rows"])
    return table("The last turn|The persona|α = 0|α = 0.5|α = 1", rows, 5)


def facts() -> str:
    names = {
        "unchecked": "Answered, unchecked",
        "answered": "Answered",
        "in_own_words": "Matched facts said in the model's own words",
        "answered_only_facts": "With `only_facts`: answered",
        "uncovered_declined": "With `only_facts`: questions without a fact declined",
        "small_talk_declined": "With `only_facts`: small talk declined",
        "other_figures": "With `only_facts`: number of replies with a figure that is in no fact",
    }
    runs = {size: metrics(f"persona_facts/SmolLM2-{size}-Instruct-test") for size in ("135M", "360M")}
    rows = ([title, *(f"{run[name]:g}" for run in runs.values())] for name, title in names.items())
    return table("|".join(["Measure", *(f"SmolLM2-{size}" for size in runs)]), rows)


def rule() -> str:
    half = metrics("persona_rule/kvpi")["kvpi_second_half"]
    rows = ([name, *half[name].values()] for name in ("always true", "shows_persona"))
    return table('Finding "entailed"|Precision|Recall|F1|Fires on entailed|irrelevant|contradicted', rows)


def speed() -> str:
    steps = {"MiniLM, batch 32": "speed/pretrain_step", "BERT-base, batch 8": "speed/pretrain_step-model-*"}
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
    for job, run in metrics("speed/training_steps").items():
        rows.append((f"`fast` {job} step, s", "todkit 0.2.0", run["other_seconds"], run["seconds"], run["ratio"]))
    shown = ([*row[:2], *(f"{each:.4g}" for each in row[2:4]), f"**{row[4]:.3g}x**"] for row in rows)
    return table("Measure|Against|Baseline|todkit|Ratio", shown, 2)


def answering() -> str:
    titles = {
        "int8": "todkit, ONNX int8",
        "pytorch": "todkit, PyTorch",
        "encode": "sentence-transformers, PyTorch",
        "onnx": "its ONNX backend",
        "onnx_int8": "its ONNX backend, int8",
        "openvino": "its OpenVINO backend",
        "openvino_int8": "its OpenVINO backend, int8",
    }
    run, names = metrics("answering/texts"), ("text_ms", "batched_ms", "start_seconds")
    rows = (
        [title, *(f"{run[key][name]:.1f}" for name in names), f"{run[key]['megabytes']:.0f}"]
        for key, title in titles.items()
    )
    return table("System|One text, ms|In batches of 32, ms a text|First answer, s|Peak MB", rows)


def live() -> str:
    run, titles = metrics("answering/live"), {"turn_ms": "A live turn, ms", "requests_a_second": "Requests a second"}
    rows = (
        [title, *(f"{run[side][key]:.1f}" for side in ("earlier", "int8", "ratios"))] for key, title in titles.items()
    )
    return table("Measure|0.2.0's checkpoint|The int8 export|Times as fast", rows)


def int8() -> str:
    run, tasks = metrics("answering/int8"), ("intent", "entities", "dst", "acts", "response")
    rows = ([name, *(f"{run[name][task]:.1f}" for task in tasks)] for name in ("float32", "int8"))
    return table("Weights|Intent accuracy|Entities, F1|State, joint accuracy|Acts, micro F1|Replies, 1-of-100", rows)


def loading() -> str:
    names = ("dialogues", "file_megabytes", "first_seconds", "again_seconds", "private_megabytes")
    rows = ([f"{run[name]:,}" for name in names] for run in metrics("loading/run")["runs"])
    return table("Dialogues|File, MB|First load, s|From the cache, s|Private memory, MB", rows, 0)


def commands() -> str:
    groups = defaultdict(list)
    for result in (each for path in sorted(RESULTS.glob("*.json")) for each in runs_of(path.stem).values()):
        command = re.sub(r"^python -m benchmarks\.| --seeds=\d+", "", result["command"])
        groups[command, re.sub(r"Intel\(R\) |\(R\) Processor @|, 1 thread", "", result["hardware"])].append(result)
    rows = []
    for (command, hardware), runs in sorted(groups.items()):
        commit = " ".join(sorted({run["commit"] for run in runs}))
        seeds = sorted({seed for run in runs for seed in re.findall(r"\d+", str(run["seed"]))})
        rows.append([f"`{command}`", hardware, commit, " ".join(seeds), f"{sum(run['minutes'] for run in runs):.1f}"])
    return table("Command|CPU|Commit|Seeds|Minutes", rows, 4)
