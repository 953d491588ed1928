"""Resolve NLU++'s true spans, with todkit and with the libraries alone.

python -m benchmarks.understanding.typed_values banking hotels [--errors]

The rules were written against banking, so hotels is the test. An answer of None counts as wrong.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from statistics import fmean

import dateparser
from text_to_num import alpha2digit

import todkit
from benchmarks.measuring import corpus_path, hardware
from benchmarks.recording import minutes_so_far, record

NOW = datetime(2022, 3, 15, 9)


def true_values(domain: str) -> Iterator[tuple[str, str, object]]:
    """Yield the type, the text and the value of each span that has a date, a time, a number or an amount."""
    rows = (
        row
        for path in sorted(Path(corpus_path(f"nlupp/{domain}")).glob("*.json"))
        for row in json.loads(path.read_bytes())
    )
    for slot in (slot for row in rows for slot in row.get("slots", {}).values()):
        match slot.get("value"):
            case {"day": int(day), "month": int(month), "year": int(year)}:
                yield "date", slot["text"], f"{year}-{month:02}-{day:02}"
            case {"hour": int(hour), "minute": int(minute)}:
                yield "time", slot["text"], f"{hour:02}:{minute:02}"
            case {"currency": currency, **amount}:
                code = None if currency == "ambiguous" else currency
                yield "money", slot["text"], {"amount": next(iter(amount.values())), "currency": code}
            case int(number) | float(number):
                yield "number", slot["text"], number


def by_library(text: str, name: str) -> object:
    if name in ("date", "time"):
        found = dateparser.parse(text, languages=["en"], settings={"RELATIVE_BASE": NOW, "PREFER_DATES_FROM": "future"})
        return found and found.strftime("%Y-%m-%d" if name == "date" else "%H:%M")
    if name == "money":  # it takes no library but text2num
        return None
    return int(digits) if (digits := alpha2digit(text, "en", threshold=0)).isdecimal() else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("domains", nargs="+", choices=("banking", "hotels"))
    parser.add_argument("--errors", action="store_true", help="print the wrong answers")
    options = parser.parse_args()
    for domain in options.domains:
        outcomes = defaultdict(list)
        for name, text, value in true_values(domain):
            ours = todkit.resolve(text, name, NOW)
            outcomes[name].append(
                {"right": ours == value, "unsure": ours is None, "libraries": by_library(text, name) == value}
            )
            if options.errors and ours != value:
                print(f"{text!r}: {ours}, not {value}")
        figures = {
            name: {"spans": len(own)} | {key: round(100 * fmean(each[key] for each in own), 1) for key in own[0]}
            for name, own in outcomes.items()
        }
        record(f"typed_values/{domain}", figures, 0, hardware(), minutes_so_far(), [domain])


if __name__ == "__main__":
    main()
