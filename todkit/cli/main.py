"""Parse the command line, run the command, and turn a user's mistake into one message.

Nothing here imports torch: a command's module is loaded only when it runs.
"""

import argparse
import logging
import sys
from collections.abc import Sequence
from importlib import import_module

from .. import __version__
from ..corpora.formats import FORMATS

_MORE_FLAGS = """\
Every TrainingArguments field and every field of the model's config is a flag too. For example:
  --max_minutes 30  --max_steps 1000  --num_train_epochs 2  --learning_rate 1e-4  --seed 1
  --per_device_train_batch_size 64  --early_stopping_patience 3  --resume_from_checkpoint
  --overwrite_output_dir  --push_to_hub --hub_model_id NAME
"""
_DATA = "a file, folder or glob"


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not {text!r}")
    return int(text)


def _add_training_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="*", metavar="DATA", help=f"{_DATA} (default: the embedded sample)")
    parser.add_argument("--output_dir", required=True, metavar="DIR", help="where the checkpoint is saved")
    parser.add_argument("--model", metavar="NAME", help="a name on the Hub or a folder (default: the recipe's)")
    parser.add_argument("--recipe", choices=("fast", "paper"), default="fast", help="default: fast")
    parser.add_argument(
        "--eval_data", action="append", metavar="DATA", help="default: DATA's dev split, or a tenth of DATA, held out"
    )
    parser.add_argument(
        "--max_eval_dialogues", type=_count, default=200, metavar="N", help="draw at most N of them (default: 200)"
    )
    parser.add_argument("--test_data", action="append", metavar="DATA", help="scored whole, before and after training")
    parser.add_argument("--format", choices=FORMATS, help="the format of DATA (default: found from the content)")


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
    _add_training_options(command("pretrain", "pre-train TOD-BERT on dialogues", _MORE_FLAGS + pretraining_flags))

    evaluate = command("evaluate", "print a checkpoint's metrics as one JSON object")
    evaluate.add_argument("model", metavar="MODEL", help="a checkpoint: a folder or a name on the Hub")
    evaluate.add_argument("data", nargs="+", metavar="DATA", help=f"{_DATA}; its test split, else its dev split")
    evaluate.add_argument("--format", choices=FORMATS, help="default: found from the content")
    return {"": root, **commands.choices}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parsers = build_parsers()
    if not words or not words[0] or words[0] not in parsers or {"-h", "--help"} & set(words):
        parsers[""].parse_args(words)  # prints help, the version or an error, and exits
    notes = logging.getLogger("todkit")
    handler, level = logging.StreamHandler(), notes.level
    notes.addHandler(handler)
    notes.setLevel(logging.INFO)
    try:
        import_module(f".{words[0]}", __package__).run(parsers[words[0]], words[1:])
    except (ValueError, OSError) as error:
        print(f"todkit: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    finally:
        notes.removeHandler(handler)
        notes.setLevel(level)
    return 0
