"""`todkit train JOB`"""

import argparse

from ..errors import UsageError
from ..jobs import JOBS


def run(parser: argparse.ArgumentParser, words: list[str]) -> None:
    # The job decides which flags exist, so it is found before they are parsed. A flag's value may look like one.
    is_value = [False, *(word.startswith("--") and "=" not in word for word in words)]
    named = sorted((is_value[place], place, word) for place, word in enumerate(words) if word in JOBS)
    job = JOBS[named[0][2] if named else parser.parse_args(words).job]
    for flag, owner in {flag: each.name for each in JOBS.values() for flag in each.training_flags}.items():
        if flag not in job.training_flags and any(word.partition("=")[0] == f"--{flag}" for word in words):
            raise UsageError(f"--{flag} is for `train {owner}`, not `train {job.name}`.")
    job.command()(parser, words, job)
