"""`todkit export`"""

import argparse
import json

from ..export.formats import export_model
from ..loading import check_model_name
from ..pipelines.loading import opening


def export(options: argparse.Namespace) -> None:
    check_model_name(options.model)
    with opening(options.model):
        print(json.dumps(export_model(options.model, options.output_dir, options.format, options.int8)))
