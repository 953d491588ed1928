"""`todkit export`"""

import argparse
import json

from ..corpora.inputs import read_data
from ..corpora.options import ReadOptions
from ..corpora.splits import Records, join
from ..errors import DataError
from ..export.formats import export_model
from ..loading import check_model_name
from ..pipelines.loading import opening
from .reading import read_or_as_texts


def _read(source: str) -> Records:
    """The readers advise flags that this command lacks."""
    try:
        return read_or_as_texts(
            lambda name, options: read_data(name, "test", "dev", options=options, cache=False), source, ReadOptions()
        )
    except DataError as error:
        error.args = (f"{error} --eval_data takes one text a line, or what `todkit convert` writes with such flags.",)
        raise


def export(options: argparse.Namespace) -> None:
    check_model_name(options.model)
    data = options.eval_data and join(list(map(_read, options.eval_data)))
    with opening(options.model):
        print(json.dumps(export_model(options.model, options.output_dir, options.format, options.int8, data)))
