"""`todkit discover`."""

import argparse
import logging
from itertools import chain
from pathlib import Path

from ..corpora.inputs import read_data
from ..corpora.labels import UNGROUPED
from ..discovery import COVERED, SMALL_TALK, TABLE, check_output, discover_intents
from ..evaluation.reports.files import PAGE
from .printing import print_json
from .reading import read_options, read_or_as_texts

logger = logging.getLogger(__name__)


def discover(options: argparse.Namespace) -> None:
    check_output(folder := Path(options.output_dir).expanduser(), options.overwrite_output_dir)
    dialogues = chain.from_iterable(
        [read_or_as_texts(read_data, source, read_options(options)) for source in options.data]
    )
    found = discover_intents(dialogues, options.n_intents, model=options.model, known=options.known)
    found.save(folder, options.overwrite_output_dir)
    if set(found.labels) == {COVERED}:
        logger.info("The model covers every text, so there is nothing to label. %s lists them.", folder / PAGE)
    elif options.known:
        advice = (
            "delete the rows that you have not checked, and give it to `todkit train intent` with your earlier data"
        )
        logger.info("Read %s. Correct %s from the top, %s.", folder / PAGE, folder / TABLE, advice)
    else:
        logger.info("Read %s, correct %s, and give that to `todkit train intent`.", folder / PAGE, folder / TABLE)
    aside = {SMALL_TALK: found.labels.count(SMALL_TALK), "ungrouped": found.labels.count(UNGROUPED)}
    aside |= {"covered": found.labels.count(COVERED)} if options.known else {}
    print_json({"output_dir": options.output_dir, "texts": len(found.texts), "intents": len(found.intents), **aside})
