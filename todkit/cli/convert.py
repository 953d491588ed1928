"""`todkit convert`"""

import argparse
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from ..corpora.records import split_name
from ..corpora.sources import Findings, locate, stream
from ..errors import DataError, UsageError
from .reading import print_json, reading

logger = logging.getLogger(__name__)


@contextmanager
def _printing_to(output: str | None) -> Iterator[None]:
    """The file appears only once it is whole."""
    if output is None:
        yield
        return
    path = Path(output).expanduser()
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx", ".parquet", ".gz", ".xz", ".bz2", ".zip"):
        raise UsageError(f"convert writes plain JSON Lines, which {output} does not look like. End it in .jsonl.")
    if path.exists():
        raise UsageError(f"{output} exists. Delete it, or name another file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    part = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with part.open("w", encoding="utf-8", newline="\n") as file, redirect_stdout(file):
            yield
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)


def run(parser: argparse.ArgumentParser, words: list[str]) -> None:
    options = parser.parse_intermixed_args(words)
    wanted, count = options.split and split_name(options.split), 0
    with _printing_to(options.output):
        for source in options.data:
            findings = Findings()
            for record in stream(locate(source), reading(options), findings):
                if wanted in (None, record["split"] or "train"):
                    print_json({key: value for key, value in record.items() if value is not None})
                    count += 1
            findings.warn(source)
        if not count:
            raise DataError(f"{', '.join(options.data)} has no {wanted} split. `todkit inspect` shows its splits.")
    logger.info("Wrote %d dialogues.", count)
