"""Write docs/results.md and the starter's card, from the files in `results/` and their templates.

python -m benchmarks.report
"""

import argparse
import re

from benchmarks.recording import ROOT
from benchmarks.report import tables
from benchmarks.report.figures import values, with_spread

PAGE = ROOT / "docs" / "results.md"
TEMPLATES = {PAGE: "report/results_page.md", ROOT / "todkit" / "starter" / "README.md": "starter/card.md"}


def fill(match: re.Match[str]) -> str:
    """`{{name}}` is a table. `{{pattern key key}}` is a metric, as a mean with its spread where several runs match."""
    name, *keys = match[1].split()
    if not keys:
        return getattr(tables, name)()
    found = values(name, *keys)
    return (
        with_spread(found)
        if len(found) > 1
        else f"{found[0]:,}"
        if isinstance(found[0], int)
        else str(round(found[0], 1 if found[0] > 10 else 2))
    )


def page(template: str) -> str:
    return re.sub(r"\{\{(.+?)\}\}", fill, (ROOT / "benchmarks" / template).read_text(encoding="utf-8"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if the page is out of date")
    if not parser.parse_args().check:
        for path, template in TEMPLATES.items():
            path.write_text(page(template), encoding="utf-8")
    elif stale := [path for path, name in TEMPLATES.items() if path.read_text(encoding="utf-8") != page(name)]:
        raise SystemExit(f"{stale[0]} is out of date. Run python -m benchmarks.report.")


if __name__ == "__main__":
    main()
