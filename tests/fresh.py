"""Run code in a process that has imported neither todkit nor a Hugging Face library.

It is forked from one that holds torch and the other heavy imports, which are two thirds of a new interpreter's start.
"""

import gc
import multiprocessing
import os
import sys
from tempfile import NamedTemporaryFile

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["torch._dynamo", "torch.distributed.fsdp", "pandas", "sklearn.metrics"])


def _execute(code, folder, environment, outputs):
    assert not sys.modules.keys() & {"todkit", "transformers", "huggingface_hub"}
    gc.freeze()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for number, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY), number)
    sys.argv = ["-c"]
    exec(code, {"__name__": "__main__"})


def printed_by(code, folder, environment):
    with NamedTemporaryFile("r") as output, NamedTemporaryFile("r") as errors:
        process = _FORKS.Process(target=_execute, args=(code, folder, environment, (output.name, errors.name)))
        process.start()
        process.join()
        assert process.exitcode == 0, errors.read()
        return output.read()
