"""Turn the fields of a config or of training arguments into flags."""

import argparse
import json
from collections.abc import Callable, Collection
from dataclasses import fields
from types import NoneType, UnionType
from typing import Union, get_args, get_origin

from ..dialogue import Json

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def _converter(kinds: set[type]) -> Callable[[str], Json]:
    def value(text: str) -> Json:
        if NoneType in kinds and text == "None":
            return None
        if bool in kinds and text.lower() in _TRUTH:
            return _TRUTH[text.lower()]
        if kinds & {dict, list} and text.startswith(("{", "[")):
            return json.loads(text)
        if float in kinds:
            return float(text)
        if int in kinds:
            return int(text)
        if kinds <= {bool, NoneType}:
            raise argparse.ArgumentTypeError(f"expected true or false, not {text!r}; put DATA before the flags")
        if kinds <= {dict, NoneType}:
            raise argparse.ArgumentTypeError(f"expected a JSON object, not {text!r}")
        return text.split(",") if list in kinds and str not in kinds else text

    value.__name__ = "/".join(sorted(kind.__name__ for kind in kinds - {NoneType}))  # argparse shows it in errors
    return value


def add_field_flags(parser: argparse.ArgumentParser, owner: type, only: Collection[str]) -> set[str]:
    """Add a flag for each of these fields that has none yet. A flag that is not given sets nothing."""
    added = set()
    for field in fields(owner):
        if not field.init or f"--{field.name}" in parser._option_string_actions or field.name not in only:
            continue
        members = get_args(field.type) if get_origin(field.type) in (Union, UnionType) else (field.type,)
        kinds = {kind for member in members if isinstance(kind := get_origin(member) or member, type)}
        if field.name == "resume_from_checkpoint":  # alone, it means the last checkpoint in the output folder
            kinds.add(bool)
        if field.name.endswith("_kwargs"):  # their text is JSON, never a name
            kinds.discard(str)
        spellings = dict.fromkeys([f"--{field.name}", f"--{field.name.replace('_', '-')}"])
        flag = parser.add_argument(
            *spellings, type=_converter(kinds), default=argparse.SUPPRESS, help=argparse.SUPPRESS
        )
        if bool in kinds:
            flag.nargs, flag.const = "?", True
        added.add(field.name)
    return added
