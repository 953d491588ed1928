"""`todkit crossval`"""

import argparse
import logging
from pathlib import Path

from ..cross_validation import cross_validate
from ..evaluation.metric_names import metrics_table
from ..evaluation.reports.errors import check_report_folder
from ..jobs import JOBS
from .printing import print_json

logger = logging.getLogger(__name__)


def crossval(options: argparse.Namespace) -> None:
    flags = vars(options)
    if folder := flags.pop("report"):
        check_report_folder(Path(folder).expanduser(), JOBS[options.job].has_heads)
    found = cross_validate(**flags)
    logger.info("%s", metrics_table({"Out of fold": found.metrics}, {"Out of fold": found.intervals}))
    print_json({"metrics": found.metrics, "intervals": found.intervals}, flush=True)
    if folder:
        found.save(folder)
