"""Read the DATA of a command as its flags say."""

import argparse
import logging
import os
from collections.abc import Callable
from dataclasses import fields, replace

from ..corpora.options import ReadOptions, UnlabelledTexts
from ..corpora.splits import Records
from ..errors import DataError

logger = logging.getLogger(__name__)


def read_options(options: argparse.Namespace) -> ReadOptions:
    given = {field.name: value for field in fields(ReadOptions) if (value := vars(options).get(field.name))}
    return ReadOptions(**given)


def read_or_as_texts(read: Callable[..., Records], source: str, options: ReadOptions) -> Records:
    """Texts without labels are a usual input, so a file that seems to hold only those is read in that format."""
    try:
        return read(source, options=options)
    except DataError as error:
        if options.format or not os.path.isfile(source):
            raise
        if not isinstance(error, UnlabelledTexts):
            error.args = (f"{error} If it holds only texts, one a row or a line, add --format texts.",)
            raise
    logger.info("%s: reading each row or line as one text.", source)
    return read(source, options=replace(options, format="texts"))
