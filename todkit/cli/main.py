"""Parse the command line, run the command, and turn a user's mistake into one message.

Nothing here imports torch: a command's module is loaded only when it runs.
"""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec

from ..corpora.options import BadRecord
from ..errors import UsageError
from ..import_hook import after_import
from .flag_check import refuse_unknown_flags
from .parsers import build_parsers

# Each command is the function of its name, in the module of its name or else in this one.
_MODULES = {"inspect": "files", "convert": "files", "pretrain": "train"}
_SERVER_PACKAGES = ("cachetools", "fastapi", "prometheus_client", "uvicorn")


def _run(command: str, parser: argparse.ArgumentParser, words: list[str]) -> int:
    if command in ("pretrain", "train", "crossval"):
        refuse_unknown_flags(parser, words)
        import_module(".train", __package__).add_job_flags(parser, words)
    options = parser.parse_intermixed_args(words)
    if command in ("serve", "demo") and (missing := [name for name in _SERVER_PACKAGES if not find_spec(name)]):
        raise UsageError(f'todkit {command} needs {missing[0]}. Install it with: pip install "todkit[{command}]"')
    module = import_module(f".{_MODULES.get(command, command)}", __package__)
    return getattr(module, "train" if command == "pretrain" else command)(options) or 0


def show_notes() -> logging.Handler:
    """Send todkit's messages to standard error, without the libraries' progress bars."""
    after_import("transformers", lambda: import_module("transformers.utils.logging").disable_progress_bar())
    notes, handler = logging.getLogger("todkit"), logging.StreamHandler()
    notes.addHandler(handler)
    notes.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)  # one process speaks
    return handler


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parsers = build_parsers()
    if not words or not words[0] or words[0] not in parsers or {"-h", "--help"} & set(words):
        parsers[""].parse_args(words)  # prints help, the version or an error, and exits
    notes = logging.getLogger("todkit")
    level, handler = notes.level, show_notes()
    try:
        status = _run(words[0], parsers[words[0]], words[1:])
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
    return status
