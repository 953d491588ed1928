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


def _read(source: str) -> Records:
    """The readers advise flags that this command lacks. It takes their advice for texts without labels by itself."""
    try:
        return read_data(source, "test", "dev", cache=False)
    except DataError as error:
        if "--format texts" in str(error) and "--roles" not in str(error):
            return read_data(source, options=ReadOptions("texts"), cache=False)
        error.args = (f"{error} --eval_data takes one text a line, or what `todkit convert` writes with such flags.",)
        raise


def export(options: argparse.Namespace) -> None:
    check_model_name(options.model)
    data = options.eval_data and join(list(map(_read, options.eval_data)))
    with opening(options.model):
        print(json.dumps(export_model(options.model, options.output_dir, options.format, options.int8, data)))
