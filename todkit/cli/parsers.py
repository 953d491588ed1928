"""The commands and their flags. Nothing here imports torch."""

import argparse
import contextlib
import math
from collections.abc import Callable
from dataclasses import fields
from functools import partial

from .. import __version__
from ..configuration.hub import STARTER
from ..corpora.format_table import FORMATS
from ..jobs import JOBS
from ..serving.limits import Limits

_MORE_FLAGS = """\
Each field of transformers' TrainingArguments is a flag too, as is each field of the model's config
that affects training. A flag overrides the recipe. For example:
  --max_minutes 30  --max_steps 1000  --num_train_epochs 2  --learning_rate 1e-4  --seed 1
  --per_device_train_batch_size 64  --early_stopping_patience 3  --resume_from_checkpoint
  --overwrite_output_dir  --push_to_hub --hub_model_id NAME  --lora_rank 8
"""
_DATA = "a file, folder, archive or glob, or the name of a published corpus"
_CHECKPOINT = "a trained model: its folder, its name on the Hub, or todkit:starter"


def _number(kind: Callable[[str], float], lowest: float, highest: float, expected: str, text: str) -> float:
    with contextlib.suppress(ValueError):
        if lowest <= kind(text) <= highest:
            return kind(text)
    raise argparse.ArgumentTypeError(f"expected {expected}, not {text!r}")


_count = partial(_number, int, 1, math.inf, "a whole number above 0")
_whole = partial(_number, int, 0, math.inf, "a whole number")
_port = partial(_number, int, 0, 65535, "a port from 0 to 65535")
share = partial(_number, float, 0, 1, "a number between 0 and 1")


def _pairs(text: str) -> dict[str, str]:
    pairs = [part.partition("=") for part in text.split(",")]
    if not all(name.strip() and value.strip() for name, _, value in pairs):
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE pairs with commas between them, not {text!r}")
    return {name.strip(): value.strip() for name, _, value in pairs}


def _bars(text: str) -> dict[str, float]:
    return {name: _number(float, 0, 100, "a percentage", value) for name, value in _pairs(text).items()}


def _add_reading_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading files (needed only where todkit cannot tell from their content)")
    group.add_argument("--format", choices=FORMATS, metavar="NAME", help=f"the files' layout: {', '.join(FORMATS)}")
    group.add_argument("--columns", type=_pairs, help="which column holds what, as in text=Body,speaker=From")
    group.add_argument("--roles", type=_pairs, help="who is who, as in Anna=user,Ben=assistant; * is everyone else")
    group.add_argument("--encoding", metavar="NAME", help="the files' text encoding, such as cp1252")
    group.add_argument("--skip_bad", "--skip-bad", action="store_true", help="leave out broken records, and go on")


def _add_recipe_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model", metavar="NAME", help="the model to start from: a folder or a Hub name (default: the recipe's)"
    )
    parser.add_argument(
        "--recipe",
        choices=("fast", "paper", "routed"),
        default="fast",
        help="the set of defaults: fast suits a laptop, paper is the published method, and for persona routed is that "
        "method made trainable (default: fast)",
    )
    _add_reading_flags(parser)


def _add_training_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="*", metavar="DATA", help=f"{_DATA} (default: the embedded sample)")
    parser.add_argument("--output_dir", required=True, metavar="DIR", help="the folder to save the model in")
    _add_recipe_options(parser)
    parser.add_argument(
        "--eval_data",
        action="append",
        metavar="DATA",
        help="dev data, to score the model and choose its thresholds (default: DATA's dev split, else a tenth of DATA)",
    )
    parser.add_argument(
        "--max_eval_dialogues",
        type=_count,
        metavar="N",
        help="use at most N dev dialogues (default: 200; for intent 5000, and for entities 2000)",
    )
    parser.add_argument(
        "--test_data", action="append", metavar="DATA", help="data to score in full; training never sees it"
    )


def build_parsers() -> dict[str, argparse.ArgumentParser]:
    """Return the parser of each command, and under "" the one that chooses among them."""
    root = argparse.ArgumentParser(prog="todkit", description="Train and use dialogue models.")
    root.add_argument("--version", action="version", version=f"todkit {__version__}")
    commands = root.add_subparsers(metavar="COMMAND", required=True)

    def command(name: str, summary: str, epilog: str | None = None) -> argparse.ArgumentParser:
        layout = argparse.RawDescriptionHelpFormatter
        return commands.add_parser(
            name, help=summary, description=summary, epilog=epilog, formatter_class=layout, allow_abbrev=False
        )

    pretraining_flags = "  --mlm_weight 0  --max_context_length 128  --pooling cls  --extra_negatives 2"
    pretrain = command("pretrain", JOBS["pretrain"].summary, _MORE_FLAGS + pretraining_flags)
    pretrain.set_defaults(job="pretrain")
    _add_training_options(pretrain)
    pretrain.add_argument(
        "--anchor_data",
        action="append",
        metavar="DATA",
        help="sentences on other subjects, one a line; training keeps the encoder from forgetting them",
    )

    job_flags = """\
  tasks:    --turn_causal false  --max_context_length 128  --head_learning_rate 1e-3  --frozen_layers 2
  persona:  --replies all  --fixed_alpha 1  --attribute_embeddings false  --lm_weight 0  --n_layer 6"""
    train = command(
        "train", "train a model to do a job, such as naming intents or tracking the state", _MORE_FLAGS + job_flags
    )
    jobs = {name: f"{name}: {job.summary}" for name, job in JOBS.items() if name != "pretrain"}
    train.add_argument("job", choices=jobs, help="; ".join(jobs.values()))
    _add_training_options(train)
    train.add_argument(
        "--tokenizer",
        metavar="NAME",
        help="for lm from scratch: the tokenizer to use (default: one token per character)",
    )
    train.add_argument(
        "--shots", type=_count, metavar="K", help="train on only K dialogues for each intent, entity, slot or act"
    )
    train.add_argument(
        "--fraction", type=share, metavar="F", help="train on only this share of the dialogues, as in 0.1"
    )
    crossval = command(
        "crossval",
        "score every labelled dialogue by a model that did not train on it, and find wrong labels",
        "The flags of `todkit train` that set the model and its training work here too.",
    )
    crossval.add_argument("job", choices=[name for name, job in JOBS.items() if job.is_task], help="as for train")
    crossval.add_argument("data", nargs="+", metavar="DATA", help=_DATA)
    crossval.add_argument("--folds", type=_count, default=5, metavar="K", help="how many models to train (default: 5)")
    _add_recipe_options(crossval)
    for parser in (train, crossval):
        parser.add_argument(
            "--ontology", metavar="FILE", help="for dst: a JSON file of slots and values to add to those in DATA"
        )
        parser.add_argument(
            "--schema",
            nargs="+",
            action="extend",
            metavar="FILE",
            help="for dst and all: JSON files that describe each slot, or Rasa's domain.yml; DATA then needs no states",
        )

    evaluate = command("evaluate", "score a model on labelled data, and print the metrics as JSON")
    predict = command("predict", "print a model's answer to each dialogue, one JSON line each")
    predict.set_defaults(keep_blank=True)  # line n of the output answers line n of a file of texts
    chat = command("chat", "talk to a persona model, or a stock chat model, in the terminal")
    for parser in (evaluate, predict, chat):
        parser.add_argument("model", metavar="MODEL", help=_CHECKPOINT)
        parser.add_argument(
            "--alpha",
            type=share,
            help="for persona: how much a reply shows the persona, 0 to 1 (default: the model decides)",
        )
    for parser in (evaluate, predict):
        parser.add_argument(
            "data", nargs="+", metavar="DATA", help=f"{_DATA}; of data with splits, test is used, else dev"
        )
        _add_reading_flags(parser)
        parser.add_argument(
            "--dtype",
            choices=("float32", "fp16", "bf16", "int8"),
            help="the number type to compute in (default: the saved one)",
        )
        parser.add_argument(
            "--schema",
            nargs="+",
            action="extend",
            metavar="FILE",
            help="for dst: the slots to track, in JSON files or Rasa's domain.yml (default: the model's own)",
        )
        parser.add_argument("--max_dialogues", type=_count, metavar="N", help="use only the first N dialogues")
    for parser in (train, predict):
        parser.add_argument(
            "--candidates",
            metavar="FILE",
            help="for response: the replies to choose from, one a line (default: the training replies)",
        )
    predict.add_argument(
        "--top_k",
        type=_count,
        metavar="K",
        help="list the K best intents or replies (default: 5 replies, and no list of intents)",
    )
    predict.add_argument("--with_input", action="store_true", help="add each dialogue's id, text and true label")
    predict.add_argument(
        "--oos_threshold",
        type=float,
        metavar="SIMILARITY",
        help="for intent: answer oos (out of scope) if no intent is this close; -1 never does (default: the saved one)",
    )
    for flag, meaning in (
        ("--among", "for intent: answer only these intents, or oos"),
        ("--contexts", "for intent: those that are active"),
        ("--builtins", "also find these types of entity, such as date,money"),
    ):
        predict.add_argument(
            flag, type=lambda text: list(filter(None, map(str.strip, text.split(",")))), metavar="A,B", help=meaning
        )
    predict.add_argument("--now", metavar="TIME", help='what "tomorrow" counts from, such as 2022-03-15T09:00+01:00')
    predict.add_argument(
        "--details", action="store_const", const=True, help="for dst: add each value's score, and where it was said"
    )
    predict.add_argument("--every_turn", action="store_const", const=True, help="answer each turn, not only the last")
    for parser in (evaluate, crossval):
        parser.add_argument(
            "--report", metavar="DIR", help="show the errors: write report.html, errors.csv and labels.csv in DIR"
        )
    evaluate.add_argument(
        "--baseline", metavar="OLD", help="list what broke and was mended since that model; if worse, end with status 1"
    )
    evaluate.add_argument(
        "--min",
        type=_bars,
        action="append",
        default=[],
        metavar="NAME=N",
        help="end with status 1 below a bar, as in accuracy=90",
    )
    evaluate.add_argument(
        "--without_closing_turn",
        action="store_const",
        const=True,
        help="for acts and responses: leave out the assistant turn that ends a dialogue, as the paper does",
    )
    evaluate.add_argument(
        "--replies",
        choices=("assistant", "all", "last"),
        help="for persona: which turns to score as replies (default: assistant)",
    )
    chat.add_argument(
        "--sample", action="store_true", help="vary the replies: draw words at random instead of taking the likeliest"
    )

    discover = command("discover", "group unlabelled requests into intents, for `train intent` to learn")
    discover.add_argument("data", nargs="+", metavar="DATA", help=f"{_DATA}: dialogues, or one text a row or line")
    discover.add_argument(
        "--output_dir", required=True, metavar="DIR", help="the folder to write intents.csv and report.html in"
    )
    discover.add_argument(
        "--n_intents", type=_count, metavar="K", help="how many intents to make (default: the texts decide)"
    )
    discover.add_argument(
        "--model", metavar="NAME", help="the encoder that compares texts (default: all-MiniLM-L6-v2, for English)"
    )
    discover.add_argument(
        "--known", metavar="MODEL", help="set aside what this intent model covers, and put the most useful rows first"
    )
    discover.add_argument(
        "--overwrite_output_dir", action="store_true", help="replace an earlier result, and your edits to it"
    )
    _add_reading_flags(discover)

    export = command("export", "convert a model for ONNX Runtime, a server of its own, or another library")
    export.add_argument("model", metavar="MODEL", help=_CHECKPOINT)
    export.add_argument("output_dir", metavar="DIR", help="a new or empty folder")
    export.add_argument(
        "--format",
        required=True,
        choices=("onnx", "app", "endpoint", "transformers", "sentence-transformers"),
        help="app is onnx with a server and a Dockerfile, and endpoint is onnx with an Inference Endpoint's handler",
    )
    export.add_argument(
        "--int8", action="store_true", help="for onnx: store weights as 8-bit integers, for size and speed"
    )
    export.add_argument(
        "--eval_data",
        action="append",
        metavar="DATA",
        help="for onnx: real texts on which to compare its answers with the checkpoint's (default: a small sample)",
    )

    demo = command("demo", "try your models in a web page on 127.0.0.1")
    demo.add_argument(
        "models",
        nargs="*",
        default=[STARTER],
        metavar="MODEL",
        help=f"trained models, at most one for each job (default: {STARTER})",
    )
    demo.add_argument("--port", type=_port, help="the port to listen on (default: the first free one from 7860)")

    serve = command("serve", "serve models over HTTP, to Rasa's and OpenAI's clients too")
    serve.add_argument(
        "models", nargs="+", metavar="MODEL", help="trained models or ONNX exports: folders or Hub names"
    )
    serve.add_argument(
        "--host",
        default="127.0.0.1",
        help="the address to listen on; one that other machines can reach needs a token (default: 127.0.0.1)",
    )
    serve.add_argument(
        "--port", type=_port, default=8000, help="the port to listen on; 0 takes any free one (default: 8000)"
    )
    access = serve.add_mutually_exclusive_group()
    access.add_argument("--token", metavar="T", help="a secret that requests must carry (default: $TODKIT_TOKEN)")
    access.add_argument("--no_token", action="store_true", help="answer any program that can reach --host")
    serve.add_argument(
        "--allow_origin",
        action="append",
        default=[],
        metavar="URL",
        help="let this site's pages call the server from a browser, as in http://localhost:3000; repeat it for more",
    )
    serve.add_argument(
        "--min_score", type=share, default=0, metavar="S", help="answer out of scope where an intent's score is lower"
    )
    serve.add_argument(
        "--log_answers", metavar="FILE", help="add each user's text and its answer to this file, for discover and train"
    )
    serve.add_argument(
        "--workers",
        type=_count,
        default=1,
        metavar="N",
        help="processes that answer, each with its own models (default: 1)",
    )
    for parser in (predict, chat, serve):
        parser.add_argument(
            "--persona",
            help='who replies: text such as "location=Leeds; I have two cats.", JSON, or a file of facts, of questions '
            "and answers, or a character card",
        )
        parser.add_argument(
            "--only_facts",
            action="store_const",
            const=True,
            help="for persona: decline a question that no fact answers",
        )
        parser.add_argument("--decline_with", metavar="TEXT", help="the reply with which --only_facts declines")
    limits = serve.add_argument_group("limits")
    for limit in fields(Limits):
        kind, meaning = _whole if limit.name == "cache_mb" else _count, limit.metadata["help"]
        limits.add_argument(
            f"--{limit.name}", type=kind, default=limit.default, metavar="N", help=f"{meaning} (default: %(default)s)"
        )

    inspect = command("inspect", "show how todkit reads your data: its format, size, labels and what was skipped")
    convert = command("convert", "convert data to todkit's own format, one JSON line for each dialogue")
    for parser in (inspect, convert):
        parser.add_argument("data", nargs="+", metavar="DATA", help=_DATA)
        _add_reading_flags(parser)
    convert.add_argument("--split", help="keep only this split: train, dev or test")
    convert.add_argument("--output", "-o", metavar="FILE", help="a new file to write (default: standard output)")
    return {"": root, **commands.choices}
