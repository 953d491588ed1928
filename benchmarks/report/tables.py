"""The tables of the results page. Each public function gives one, as Markdown."""

import html
import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import product
from typing import Any

from benchmarks.recording import RESULTS, runs_of
from benchmarks.report.figures import STARTS, dial_of, metrics, results, study_table, table, values, with_spread

# A row's title, our run, and what others published.
_STATE_RUNS = (
    ("MultiWOZ 2.1, one pass over all", "multiwoz-dst-num_train_epochs-1-42", "TOD-BERT 48.0, STAR 56.4"),
    ("the same time, with the paper's head", "multiwoz-dst-paper_head-*", ""),
    ("MultiWOZ 2.1, 843 dialogues", "multiwoz-dst-843-42", "TOD-BERT 39.5"),
    ("WOZ 2.0", "woz-42", "about 90.5"),
)
_ENTITY_RUNS = (
    ("SNIPS", "snips-42", "JointBERT 96.9"),
    ("SNIPS, from the plain backbone", "snips-model-*", ""),
    ("RESTAURANTS-8k, from the plain backbone", "restaurants8k-model-*", ""),
)
_TURN_RUNS = (
    ("Acts of the last turn, micro F1", "acts", "micro_f1", "TOD-BERT 90.2"),
    ("Acts of the next turn, micro F1", "next-acts", "micro_f1", ""),
    ("Replies, 1-of-100", "response", "1_of_100", "TOD-BERT 65.8, BERT 47.5"),
    ("Replies, 3-of-100", "response", "3_of_100", ""),
)
_RANKING_RUNS = (
    ("The recipe", "42"),
    ("with AdamW in place of Muon", "muon_factor-0-42"),
    ("and with each context read alone, cut to 64 tokens", "muon_factor-0-turn_causal-*"),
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
    ("todkit 0.1.0", "revision", "revision_ratio"),
)
_PERSONA_CORPORA = {"spc": "Synthetic-Persona-Chat", "convai2": "ConvAI2"}


def setfit() -> str:
    rows = []
    for corpus, shots in sorted({(name.split("-")[0], int(name.split("-")[1])) for name in runs_of("setfit")}):
        for start, title in zip(STARTS, ("plain", "pre-trained"), strict=True):
            runs = f"setfit/{corpus}-{shots}-{start}-*"
            scores = (with_spread(values(runs, name)) for name in ("todkit", "setfit", "seconds"))
            rows.append([corpus.upper(), title, shots, *scores])
    return table("Data|todkit's backbone|Examples of each intent|todkit|SetFit|Seconds of training", rows, 2)


def turns() -> str:
    rows = []
    for title, job, metric, published in _TURN_RUNS:
        for run in results(f"tasks/multiwoz-{job}-without_closing_turn-*"):
            start, found = "pre-trained" if "--model" in run["command"] else "plain", run["metrics"]
            rows.append([title, start, f"{found['test'][metric]:.1f}", f"{run['minutes']:.0f}", published])
    return table("Measure|Backbone|todkit|Minutes|Published", rows, 2)


def ranking() -> str:
    rows = []
    for title, flags in _RANKING_RUNS:
        run = metrics(f"tasks/multiwoz-response-dev_only-without_closing_turn-max_minutes-3-{flags}")
        rows.append([title, run["steps"], *(f"{run['dev'][name]:.1f}" for name in ("1_of_100", "3_of_100"))])
    return table("Method|Steps|1-of-100|3-of-100", rows)


def _runs_table(kind: str, heads: str, runs: Iterable[tuple[str, str, str]], names: Iterable[str]) -> str:
    rows = []
    for title, name, published in runs:
        (run,) = results(f"{kind}/{name}")
        scores = (f"{run['metrics']['test'][each]:.1f}" for each in names)
        rows.append([title, *scores, f"{run['minutes']:.0f}", published])
    return table(f"Data|{heads}|Minutes|Published", rows)


def states() -> str:
    names = ("joint_accuracy", "slot_accuracy", "calibration_error")
    return _runs_table("state", "Joint accuracy|Slot accuracy|Calibration error", _STATE_RUNS, names)


def entities() -> str:
    return _runs_table("entities", "F1|Precision|Recall", _ENTITY_RUNS, ("f1", "precision", "recall"))


def schemas() -> str:
    run, names = metrics("schemas/score"), ("exact", "any_spelling", "calibration_error")
    rows = (
        [kind.capitalize(), f"{run[kind]['frames']:,}", *(f"{run[kind][name]:.1f}" for name in names), published]
        for kind, published in (("seen", 88.0), ("unseen", 67.0), ("all", 72.2))
    )
    return table("Services|Frames|Exact but for letter case|With spellings merged|Calibration error|SGP-DST", rows)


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


def starter_intents() -> str:
    corpora, backbones = ("CLINC150", "BANKING77", "HWU64", "HINT3"), {"Plain": "all-MiniLM-*", "Starter": "shipped-*"}
    rows = (
        [title, *(f"{metrics(f'starter/intents-test-{name}')[each.lower()]:.1f}" for each in corpora)]
        for title, name in backbones.items()
    )
    return table("|".join(["Backbone", *corpora]), rows)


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


def transfer() -> str:
    run = {name: f"{each['joint_accuracy']:.1f}" for name, each in metrics("schemas/transfer").items()}
    rows = ([count, run[f"schema_{count}"], run.get(f"tracker_{count}", "")] for count in (0, 20, 100))
    return table("WOZ training dialogues|From the SGD checkpoint|The tracker, from MiniLM", rows, 0)


def study() -> str:
    return study_table(metrics("study/backbone"))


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
    for system, (key, corpus) in product(("fast", "concatenation"), _PERSONA_CORPORA.items()):
        run = metrics(f"persona/run-{system}-steps-120-*")
        scores = (f"{run[key][name]:.2f}" if name in run[key] else "" for name in ("perplexity", "predictor_auc"))
        rows.append([f"`{system}`", corpus, *scores])
    return table("System|Test set|Perplexity|Predictor's AUC", rows, 2)


def dial() -> str:
    names = ("persona_rate", "chance_persona_rate", "recited", "convai2_f1", "distinct_2")
    fast = metrics("persona/run-fast-steps-120-*")
    runs = [*dial_of(fast).items(), ("predicted", fast["convai2_replies"])]
    rows = ([alpha, *(each[name] for name in names)] for alpha, each in runs)
    return table("α|Persona rate|Chance|Recited|F1|Distinct-2", rows)


def _as_text(cell: str) -> str:
    return re.sub(r"([\\|*_`\[\]])", r"\\\1", html.escape(" ".join(cell.split()), quote=False))


def replies() -> str:
    rows = (map(_as_text, row) for row in metrics("persona/replies")["rows"])
    return table("The last turn|The persona|α = 0|α = 0.5|α = 1", rows, 5)


def persona_backbones() -> str:
    runs = {name: metrics(f"persona_backbones/{name.lower()}") for name in ("SmolLM2", "distilgpt2")}
    rows = (
        [name, run["steps"], *(f"{run[key]['word_perplexity']:.1f}" for key in _PERSONA_CORPORA)]
        for name, run in runs.items()
    )
    return table("|".join(["Backbone", "Steps", *_PERSONA_CORPORA.values()]), rows)


def facts() -> str:
    names = {
        "unchecked": "Answered, unchecked",
        "answered": "Answered",
        "in_own_words": "Matched facts said in the model's own words",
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


def serving() -> str:
    run, rows = metrics("serving/run"), []
    for kind, clients in product(("conversations", "texts"), (32, 1)):
        own = run[f"{kind}_{clients}"]
        cells = (
            f"{own[f'todkit_{name}']:.0f} / {own[f'plain_{name}']:.0f} = {own[f'{name}_ratio']:.2f}"
            for name in ("requests_a_second", "median_ms", "p95_ms")
        )
        rows.append([kind.capitalize(), clients, *cells, f"{own['wrong']} of {own['requests']}"])
    return table(
        "Requests|Clients|Requests a second|Median, ms|95th percentile, ms|Answers that differ from the pipeline's",
        rows,
    )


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
            "the stock backbone",
            *(talk[name] for name in ("stock_tokens_per_second", "tokens_per_second", "decoding_ratio")),
        ),
    ]
    shown = ([*row[:2], *(f"{each:.4g}" for each in row[2:4]), f"**{row[4]:.3g}x**"] for row in rows)
    return table("Measure|Against|Baseline|todkit|Ratio", shown, 2)


def starts() -> str:
    rows = ([f"`{job}`", *metrics(f"start/{job}").values()] for job in ("pretrain", "intent"))
    return table("Job|Seconds at 1,000 dialogues|At 100,000|Ratio", rows)


def inference() -> str:
    names, run = ("speedup_batch_1", "speedup_batch_32", "accuracy", "same_intent"), metrics("inference/run")
    titles = {"float32": "float32", "bf16": '`dtype="bf16"`', "int8": '`dtype="int8"`', "onnx_int8": "ONNX int8"}
    rows = ([title, *(run[key][name] for name in names)] for key, title in titles.items())
    return table("Model|Speed, batch 1|Speed, batch 32|Accuracy|Same answer as float32, %", rows)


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
        groups[result["command"].removeprefix("python benchmarks/"), result["hardware"]].append(result)
    rows = []
    for (command, hardware), runs in sorted(groups.items()):
        commit = " ".join(sorted({run["commit"] for run in runs}))
        seeds = sorted({seed for run in runs for seed in re.findall(r"\d+", str(run["seed"]))})
        rows.append([f"`{command}`", hardware, commit, " ".join(seeds), f"{sum(run['minutes'] for run in runs):.1f}"])
    return table("Command|Hardware|Commit|Seeds|Minutes", rows, 4)
