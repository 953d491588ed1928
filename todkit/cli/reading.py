"""The flags that say how files are read, and printing what was read."""

import argparse
import json
import sys
from collections.abc import Mapping

from ..corpora.format_table import FORMATS
from ..corpora.options import ReadOptions


def _pairs(text: str) -> dict[str, str]:
    pairs = [part.partition("=") for part in text.split(",")]
    if not all(name.strip() and value.strip() for name, _, value in pairs):
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE pairs with commas between them, not {text!r}")
    return {name.strip(): value.strip() for name, _, value in pairs}


def add_reading_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading files (by default all is found from their content)")
    group.add_argument("--format", choices=FORMATS, metavar="NAME", help=", ".join(FORMATS))
    group.add_argument("--columns", type=_pairs, default={}, help="as in text=Body,speaker=From,conversation=Ticket")
    group.add_argument("--roles", type=_pairs, default={}, help="as in Anna=user,Ben=assistant; * is everyone else")
    group.add_argument("--encoding", metavar="NAME", help="as in cp1252")
    group.add_argument("--skip_bad", "--skip-bad", action="store_true", help="count broken records, and go on")


def reading(options: argparse.Namespace) -> ReadOptions:
    keep_blank = vars(options).get("keep_blank", False)
    return ReadOptions(options.format, options.columns, options.roles, options.encoding, options.skip_bad, keep_blank)


def print_json(value: Mapping[str, object], indent: int | None = None, flush: bool = False) -> None:
    """Print JSON that is UTF-8 whatever the terminal's encoding."""
    is_utf8 = (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"
    print(json.dumps(value, ensure_ascii=not is_utf8, indent=indent, default=str), flush=flush)
