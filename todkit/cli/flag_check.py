"""Refuse a mistyped training flag before the seconds that it takes to import the classes whose fields the flags are."""

import argparse
import re
from difflib import get_close_matches
from importlib.util import find_spec
from pathlib import Path

from ..configuration import hub

_FIELD = re.compile(r"^    (\w+): ", re.MULTILINE)


def _field_names() -> set[str]:
    """Read every annotated class attribute from the source. Those are all the flags, and some more names."""
    ours, stock = Path(hub.__file__).parents[1], find_spec("transformers")
    files = [*ours.glob("configuration/*.py"), *ours.glob("modeling_tod/*.py"), ours / "trainers/arguments.py"]
    files += [Path(stock.origin).with_name("training_args.py")] if stock and stock.origin else []
    return {name for file in files if file.is_file() for name in _FIELD.findall(file.read_text(encoding="utf-8"))}


def refuse_unknown_flags(parser: argparse.ArgumentParser, words: list[str]) -> None:
    known = _field_names() | {flag.lstrip("-").replace("-", "_") for flag in parser._option_string_actions}
    for flag in (word.partition("=")[0] for word in words[: words.index("--") if "--" in words else None]):
        if re.fullmatch(r"--[\w-]+", flag) and (name := flag[2:].replace("-", "_")) not in known:
            near = get_close_matches(name, known, 1)
            parser.error(f"unrecognized arguments: {flag}" + "".join(f". Did you mean --{each}?" for each in near))
