"""`todkit export`"""

import argparse
import json

from ..corpora.inputs import read_data
from ..corpora.splits import join
from ..export.formats import export_model
from ..loading import check_model_name
from ..pipelines.loading import opening


def export(options: argparse.Namespace) -> None:
    check_model_name(options.model)
    data = options.eval_data and join([read_data(each, "test", "dev") for each in options.eval_data])
    with opening(options.model):
        print(json.dumps(export_model(options.model, options.output_dir, options.format, options.int8, data)))
