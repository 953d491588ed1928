"""`todkit discover`."""

import argparse
import logging
import os
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path

from ..corpora.labels import UNGROUPED
from ..corpora.loading import load_dialogues
from ..corpora.splits import Records
from ..discovery import SMALL_TALK, TABLE, check_output, discover_intents
from ..errors import DataError
from ..evaluation.reports.files import PAGE
from .files import print_json, reading

logger = logging.getLogger(__name__)


def _read(source: str, options: argparse.Namespace) -> Records:
    """Texts without labels are the usual input here, so where the reader advises that format for a file, it is taken.

    The reader gives other advice for a file with speakers, whose agent's turns are no requests.
    """
    try:
        return load_dialogues(source, **asdict(reading(options)))
    except DataError as error:
        if options.format or not os.path.isfile(source) or "--roles" in str(error):
            raise
        if "--format texts" not in str(error):
            error.args = (f"{error} If it holds only requests, one a row or a line, add --format texts.",)
            raise
    logger.info("%s: reading each row or line as one request.", source)
    return load_dialogues(source, **asdict(replace(reading(options), format="texts")))


def discover(options: argparse.Namespace) -> None:
    check_output(folder := Path(options.output_dir).expanduser(), options.overwrite_output_dir)
    dialogues = chain.from_iterable([_read(source, options) for source in options.data])
    found = discover_intents(dialogues, options.n_intents, model=options.model)
    found.save(folder, options.overwrite_output_dir)
    logger.info("Read %s, correct %s, and give that to `todkit train intent`.", folder / PAGE, folder / TABLE)
    aside = {SMALL_TALK: found.labels.count(SMALL_TALK), "ungrouped": found.labels.count(UNGROUPED)}
    print_json({"output_dir": options.output_dir, "texts": len(found.texts), "intents": len(found.intents), **aside})
