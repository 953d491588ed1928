"""`todkit inspect` and `todkit convert`, which need no model."""

import argparse
import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from ..configuration.staging import staged_path
from ..corpora.records import split_name
from ..corpora.sources import Findings, locate, stream
from ..corpora.summary import Summary
from ..errors import DataError, UsageError
from .printing import print_json
from .reading import read_options

logger = logging.getLogger(__name__)


def inspect(options: argparse.Namespace) -> None:
    summary, formats = Summary(), Counter[str]()
    left_out: dict[str, list[object]] = {"skipped": [], "files_without_dialogues": [], "notes": []}
    for source in options.data:
        findings = Findings()
        for record in stream(locate(source), read_options(options), findings):
            summary.add(record, source if len(options.data) > 1 else "")
        formats.update(findings.formats)
        left_out["skipped"] += findings.skipped
        left_out["files_without_dialogues"] += findings.passed_over
        left_out["notes"] += findings.notes
    print_json({"format": ", ".join(formats), "files": formats.total()} | summary.report() | left_out, indent=2)


@contextmanager
def _printing_to(output: str | None) -> Iterator[None]:
    """Send what is printed to a new file, which appears only once it is whole."""
    if output is None:
        yield
        return
    path = Path(output).expanduser()
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx", ".parquet", ".gz", ".xz", ".bz2", ".zip"):
        raise UsageError(f"convert writes plain JSON Lines, which {output} does not look like. End it in .jsonl.")
    if path.exists():
        raise UsageError(f"{output} exists. Delete it, or name another file.")
    with staged_path(path) as new, new.open("w", encoding="utf-8", newline="\n") as file, redirect_stdout(file):
        yield


def convert(options: argparse.Namespace) -> None:
    wanted, count = options.split and split_name(options.split), 0
    with _printing_to(options.output):
        for source in options.data:
            findings = Findings()
            for record in stream(locate(source), read_options(options), findings):
                if wanted in (None, record["split"] or "train"):
                    print_json({key: value for key, value in record.items() if value is not None})
                    count += 1
            findings.warn(source)
        if not count:
            raise DataError(f"{', '.join(options.data)} has no {wanted} split. `todkit inspect` shows its splits.")
    logger.info("Wrote %d dialogues.", count)
