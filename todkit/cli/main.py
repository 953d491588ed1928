"""Parse the command line, run the command, and turn a user's mistake into one message.

Nothing here imports torch: a command's module is loaded only when it runs.
"""

import argparse
import contextlib
import logging
import os
import sys
from collections.abc import Sequence
from dataclasses import fields
from importlib import import_module

from .. import __version__
from ..corpora.format_table import FORMATS
from ..corpora.options import BadRecord
from ..errors import UsageError
from ..jobs import JOBS
from ..serving.limits import Limits

_MORE_FLAGS = """\
Every TrainingArguments field and each training field of the model's config is a flag too. For example:
  --max_minutes 30  --max_steps 1000  --num_train_epochs 2  --learning_rate 1e-4  --seed 1
  --per_device_train_batch_size 64  --early_stopping_patience 3  --resume_from_checkpoint
  --overwrite_output_dir  --push_to_hub --hub_model_id NAME  --lora_rank 8
"""
# Each command is the function of its name in this module.
_MODULES = {"inspect": "files", "convert": "files", "pretrain": "training", "train": "training", "demo": "demo"}
_MODULES |= {"evaluate": "answering", "predict": "answering", "export": "answering", "chat": "chat"}
_MODULES |= {"discover": "discovering", "serve": "serve"}
_DATA = "a file, folder, archive, glob or corpus name"


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not {text!r}")
    return int(text)


def _whole(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}")
    return int(text)


def share(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"expected a number between 0 and 1, not {text!r}")


def _fraction(text: str) -> float:
    if not share(text):
        raise argparse.ArgumentTypeError("a fraction of 0 leaves nothing to train on")
    return share(text)


def _pairs(text: str) -> dict[str, str]:
    pairs = [part.partition("=") for part in text.split(",")]
    if not all(name.strip() and value.strip() for name, _, value in pairs):
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE pairs with commas between them, not {text!r}")
    return {name.strip(): value.strip() for name, _, value in pairs}


def _add_reading_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading files (by default all is found from their content)")
    group.add_argument("--format", choices=FORMATS, metavar="NAME", help=", ".join(FORMATS))
    group.add_argument("--columns", type=_pairs, default={}, help="as in text=Body,speaker=From,conversation=Ticket")
    group.add_argument("--roles", type=_pairs, default={}, help="as in Anna=user,Ben=assistant; * is everyone else")
    group.add_argument("--encoding", metavar="NAME", help="as in cp1252")
    group.add_argument("--skip_bad", "--skip-bad", action="store_true", help="count broken records, and go on")


def _add_training_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="*", metavar="DATA", help=f"{_DATA} (default: the embedded sample)")
    parser.add_argument("--output_dir", required=True, metavar="DIR", help="where the checkpoint is saved")
    parser.add_argument("--model", metavar="NAME", help="a name on the Hub or a folder (default: the recipe's)")
    parser.add_argument("--recipe", choices=("fast", "paper"), default="fast", help="default: fast")
    parser.add_argument(
        "--eval_data", action="append", metavar="DATA", help="default: DATA's dev split, or a tenth of DATA, held out"
    )
    parser.add_argument(
        "--max_eval_dialogues",
        type=_count,
        default=200,
        metavar="N",
        help="draw at most N of them (default: 200; for intent 5000, and for entities 2000)",
    )
    parser.add_argument(
        "--test_data", action="append", metavar="DATA", help="scored whole; it takes no part in training"
    )
    _add_reading_flags(parser)


def build_parsers() -> dict[str, argparse.ArgumentParser]:
    """The parser of each command, and under "" the one that chooses among them."""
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
    _add_training_options(pretrain)
    pretrain.add_argument(
        "--anchor_data",
        action="append",
        metavar="DATA",
        help="sentences on other subjects, one a line, which the encoder should go on understanding",
    )

    job_flags = """\
  tasks:    --turn_causal false  --max_context_length 128  --head_learning_rate 1e-3  --frozen_layers 2
  persona:  --replies all  --fixed_alpha 1  --attribute_embeddings false  --lm_weight 0  --n_layer 6"""
    train = command("train", "train a model for a job", _MORE_FLAGS + job_flags)
    jobs = {name: f"{name}: {job.summary}" for name, job in JOBS.items() if name != "pretrain"}
    train.add_argument("job", choices=jobs, help="; ".join(jobs.values()))
    _add_training_options(train)
    train.add_argument("--tokenizer", metavar="NAME", help="for lm from scratch (default: one token per character)")
    few = train.add_mutually_exclusive_group()
    few.add_argument("--shots", type=_count, metavar="K", help="draw K dialogues for each intent, entity, slot or act")
    few.add_argument("--fraction", type=_fraction, metavar="F", help="draw this share of the training dialogues")
    train.add_argument("--ontology", metavar="FILE", help="for dst: slots and values, besides those of DATA")
    train.add_argument(
        "--schema", nargs="+", action="extend", metavar="FILE", help="for dst: the slots, described; sets --head schema"
    )

    evaluate = command("evaluate", "print a checkpoint's metrics as one JSON object")
    predict = command("predict", "print a checkpoint's answer to each dialogue as a JSON line")
    chat = command("chat", "talk to a persona model in the terminal")
    for parser in (evaluate, predict, chat):
        parser.add_argument("model", metavar="MODEL", help="a checkpoint: a folder or a name on the Hub")
        parser.add_argument("--alpha", type=share, help="how much of the persona shows, 0 to 1 (default: predicted)")
    for parser in (evaluate, predict):
        parser.add_argument("data", nargs="+", metavar="DATA", help=f"{_DATA}; its test split, else its dev split")
        _add_reading_flags(parser)
        parser.add_argument("--dtype", choices=("float32", "fp16", "bf16", "int8"), help="default: the saved one")
        parser.add_argument(
            "--schema", nargs="+", action="extend", metavar="FILE", help="the slots to track (default: the model's)"
        )
        parser.add_argument("--max_dialogues", type=_count, metavar="N", help="use only the first N")
    for parser in (predict, chat):
        parser.add_argument("--persona", help='"location=Leeds; I have two cats.", JSON, or a .json or .txt file')
    for parser in (train, predict):
        parser.add_argument("--candidates", metavar="FILE", help="one reply a line (default: the training replies)")
    predict.add_argument("--top_k", type=_count, metavar="K", help="how many intents to rank, or replies (default: 5)")
    predict.add_argument("--with_input", action="store_true", help="add the id, the text and the true label")
    predict.add_argument("--oos_threshold", type=float, metavar="COSINE", help="default: the saved one; -1 for none")
    predict.add_argument("--details", action="store_const", const=True, help="add each slot's score, turn and span")
    predict.add_argument("--every_turn", action="store_const", const=True, help="answer each turn, not only the last")
    evaluate.add_argument("--report", metavar="DIR", help="write report.html, errors.csv and labels.csv there")
    evaluate.add_argument(
        "--without_closing_turn",
        action="store_const",
        const=True,
        help="for acts and responses: leave out the assistant turn that ends a dialogue, as the paper does",
    )
    evaluate.add_argument("--replies", choices=("assistant", "all", "last"), help="turns to score (default: assistant)")
    chat.add_argument("--sample", action="store_true", help="draw replies at random, not the likeliest words")

    discover = command("discover", "group unlabelled requests into intents, for `train intent` to learn")
    discover.add_argument("data", nargs="+", metavar="DATA", help=f"{_DATA}: dialogues, or one text a row or line")
    discover.add_argument("--output_dir", required=True, metavar="DIR", help="for intents.csv and report.html")
    discover.add_argument("--n_intents", type=_count, metavar="K", help="default: chosen from the texts")
    discover.add_argument("--model", metavar="NAME", help="an encoder (default: all-MiniLM-L6-v2, for English)")
    discover.add_argument("--overwrite_output_dir", action="store_true", help="replace those files if they exist")
    _add_reading_flags(discover)

    export = command("export", "write a checkpoint in another library's format")
    export.add_argument("model", metavar="MODEL", help="a checkpoint: a folder or a name on the Hub")
    export.add_argument("output_dir", metavar="DIR", help="a new or empty folder")
    export.add_argument("--format", required=True, choices=("transformers", "bert", "sentence-transformers", "onnx"))
    export.add_argument("--int8", action="store_true", help="for onnx: quantize the weights")

    demo = command("demo", "try checkpoints in a web page on 127.0.0.1")
    demo.add_argument("models", nargs="+", metavar="MODEL", help="task or persona checkpoints, one of each kind")
    demo.add_argument("--port", type=_count, help="default: the first free one from 7860")

    serve = command("serve", "answer over HTTP, with routes for Rasa's and OpenAI's clients too")
    serve.add_argument("models", nargs="+", metavar="MODEL", help="checkpoints or ONNX exports: folders or Hub names")
    serve.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1; beyond loopback it needs a token")
    serve.add_argument("--port", type=_whole, default=8000, help="default: 8000; 0 for any free one")
    access = serve.add_mutually_exclusive_group()
    access.add_argument("--token", metavar="T", help="a secret that requests must carry (default: $TODKIT_TOKEN)")
    access.add_argument("--no_token", action="store_true", help="answer anyone who can reach --host")
    limits = serve.add_argument_group("limits")
    for limit in fields(Limits):
        kind, meaning = _whole if limit.name == "cache_mb" else _count, limit.metadata["help"]
        limits.add_argument(
            f"--{limit.name}", type=kind, default=limit.default, metavar="N", help=f"{meaning} (default: %(default)s)"
        )

    inspect = command(
        "inspect", "describe data: format, counts, lengths, labels, duplicates, overlap, what was skipped"
    )
    convert = command("convert", "print data as records, one JSON line each")
    for parser in (inspect, convert):
        parser.add_argument("data", nargs="+", metavar="DATA", help=_DATA)
        _add_reading_flags(parser)
    convert.add_argument("--split", help="only train, dev or test")
    convert.add_argument("--output", "-o", metavar="FILE", help="a new file to write (default: standard output)")
    return {"": root, **commands.choices}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parsers = build_parsers()
    if not words or not words[0] or words[0] not in parsers or {"-h", "--help"} & set(words):
        parsers[""].parse_args(words)  # prints help, the version or an error, and exits
    if _MODULES[words[0]] != "files":
        import_module("transformers.utils.logging").disable_progress_bar()
    notes = logging.getLogger("todkit")
    handler, level = logging.StreamHandler(), notes.level
    notes.addHandler(handler)
    notes.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)  # one process speaks
    try:
        getattr(import_module(f".{_MODULES[words[0]]}", __package__), words[0])(parsers[words[0]], words[1:])
        sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`. Python would complain again when it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (UsageError, OSError) as error:
        remedy = " --skip_bad leaves such records out." if isinstance(error, BadRecord) else ""
        print(f"todkit: error: {error}{remedy}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    finally:
        notes.removeHandler(handler)
        notes.setLevel(level)
    return 0
