"""Schemas from files."""

import os
from pathlib import Path

from ..configuration.schema import SCHEMA_EXAMPLE, Schema, tidy_schema
from ..corpora.formats.rasa_domain import read_domain
from ..corpora.io.files import DataFile
from ..errors import DataError


def read_schema(*paths: str | os.PathLike[str]) -> Schema:
    """The slots of one or more files, for a model with `head="schema"`.

    A file holds `{"slot": {"description": "...", "values": [...]}}`, or is Rasa's `domain.yml`, or is the
    `schema.json` of SGD or MultiWOZ 2.2.

    Raises:
        DataError: A file is missing, broken or no schema, or two files define one slot differently.
    """
    schema: Schema = {}
    for path in (Path(each).expanduser() for each in paths):
        if not path.is_file():
            raise DataError(f"{path}: no such file. A schema is a JSON file such as {SCHEMA_EXAMPLE}")
        document = read_domain(file) if (file := DataFile(path)).has_suffix(".yml", ".yaml") else file.document
        try:
            if not (slots := tidy_schema(document)):
                raise DataError(f"It names no slots. A valid schema: {SCHEMA_EXAMPLE}")
            schema = tidy_schema(schema, slots)
        except DataError as error:
            raise DataError(f"{path}: {error}") from None
    return schema
