"""`todkit inspect`"""

import argparse
from collections import Counter

from ..corpora.sources import Findings, locate, stream
from ..corpora.summary import Summary
from .reading import print_json, reading


def run(parser: argparse.ArgumentParser, words: list[str]) -> None:
    options = parser.parse_intermixed_args(words)
    summary, formats = Summary(), Counter[str]()
    left_out: dict[str, list[object]] = {"skipped": [], "files_without_dialogues": [], "notes": []}
    for source in options.data:
        findings = Findings()
        for record in stream(locate(source), reading(options), findings):
            summary.add(record, source if len(options.data) > 1 else "")
        formats.update(findings.formats)
        left_out["skipped"] += findings.skipped
        left_out["files_without_dialogues"] += findings.passed_over
        left_out["notes"] += findings.notes
    print_json({"format": ", ".join(formats), "files": formats.total()} | summary.report() | left_out, indent=2)
