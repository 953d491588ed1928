"""Print the result of a command."""

import json
import sys
from collections.abc import Mapping


def print_json(value: Mapping[str, object], indent: int | None = None, flush: bool = False) -> None:
    """Print JSON that is UTF-8 whatever the terminal's encoding."""
    is_utf8 = (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"
    print(json.dumps(value, ensure_ascii=not is_utf8, indent=indent, default=str), flush=flush)
