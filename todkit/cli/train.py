"""`todkit train JOB`"""

import argparse
from importlib import import_module

from ..errors import UsageError
from .main import JOBS

# Options of `train` that only some jobs take.
_JOBS_OF_OPTION = {"tokenizer": ("persona", "lm"), "ontology": ("dst",), "candidates": ("response",)}


def run(parser: argparse.ArgumentParser, words: list[str]) -> None:
    # The job decides which flags exist, so it is found before they are parsed. A flag's value may look like one.
    is_value = [False, *(word.startswith("--") and "=" not in word for word in words)]
    named = sorted((is_value[place], place, word) for place, word in enumerate(words) if word in JOBS)
    job = named[0][2] if named else parser.parse_args(words).job
    for option, jobs in _JOBS_OF_OPTION.items():
        if job not in jobs and any(word.partition("=")[0] == f"--{option}" for word in words):
            raise UsageError(f"--{option} is for `train {jobs[-1]}`, not `train {job}`.")
    if job in ("persona", "lm"):
        import_module(".train_persona", __package__).run(parser, words)
    else:
        import_module(".train_task", __package__).run(parser, words, job)
