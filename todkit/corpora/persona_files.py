"""Read a persona from a file: facts, attributes, a table of questions and answers, or a character card."""

import os
from pathlib import Path
from typing import cast

import yaml

from ..dialogue import Json
from ..errors import DataError
from .format_table import detect_format, read_file
from .formats import character_card
from .io.files import DataFile

_LISTS, _DOCUMENTS = (".txt", ".md"), (".json", ".yaml", ".yml")
_SUFFIXES = (*_LISTS, *_DOCUMENTS, ".jsonl", ".csv", ".tsv", ".xlsx", ".parquet", ".png")


def names_a_file(persona: object) -> bool:
    """Tell a file's name from a fact. One with a space in it must exist."""
    is_name = isinstance(persona, str) and persona.lower().endswith(_SUFFIXES)
    return isinstance(persona, os.PathLike) or (is_name and (os.path.isfile(str(persona)) or " " not in str(persona)))


def _answers(file: DataFile, format: str) -> list[str]:
    records = (record["messages"] for record in read_file(file, format))
    pairs = ((first["content"], rest[0]["content"]) for first, *rest in records if rest)
    return [f"Q: {question.strip()}\nA: {answer.strip()}" for question, answer in pairs]


def read_persona_file(path: str | os.PathLike[str]) -> Json:
    """Return a persona, or for a text file its lines, which `read_persona` parses."""
    file = DataFile(Path(path).expanduser())
    if file.has_suffix(".png"):
        raise DataError(f"{path} is a picture. Export the character card as JSON.")
    if file.has_suffix(*_LISTS) and not file.is_json:
        return "\n".join(line.strip().removeprefix("- ").removeprefix("* ") for line in file.lines() if line[:1] != "#")
    if file.has_suffix(".yaml", ".yml"):
        try:
            return cast(Json, yaml.load(file.text.read(), yaml.BaseLoader))  # so that "no" and "9:30" stay as typed
        except yaml.YAMLError as error:
            raise DataError(f"{path} is broken YAML: {error}") from None
    if file.has(*character_card.LAYOUTS):
        return character_card.persona(file)
    if (format := detect_format(file)) == "qa-table":
        return _answers(file, format)
    if file.is_json:
        return file.document
    raise DataError(f"{path} has no columns of questions and answers. Name them so, or list one fact a line in a .txt.")
