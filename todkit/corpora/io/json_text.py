"""Parse JSON within the limit on nesting."""

import json
import re
from collections.abc import Iterable

from ...dialogue import Json
from ..options import MAX_NESTING

# A bracket is not enough, since prose may open with "[Chapter 1]" or "{{title}}".
JSON_START = re.compile(r"""[\s\[]*(\{\s*["'}]|\[\s*["\]]|\[{3})""")


class BrokenJson(ValueError):
    """Text that is not JSON. Its message is the problem."""

    def __init__(self, problem: str, place: str) -> None:
        super().__init__(problem)
        self.place = place


def parse_json(text: str, first_line: int = 1) -> Json:
    place = f"line {first_line}"
    try:
        value = json.loads(text)
        if text.count("[") + text.count("{") > MAX_NESTING:
            _descend([value], MAX_NESTING)
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        raise BrokenJson(f"broken JSON ({error.msg}). Mend or remove that line.", place) from None
    except RecursionError:
        raise BrokenJson(f"the JSON is too deep: the limit is {MAX_NESTING} levels. Flatten it.", place) from None
    except ValueError:
        raise BrokenJson("the JSON holds too long a number. Put it in quotes.", place) from None
    return value


def _descend(values: Iterable[Json], levels: int) -> None:
    """Raise a RecursionError, as `json` does at its own limit, if the values nest deeper than `levels`."""
    if levels < 0:
        raise RecursionError
    for value in values:
        if isinstance(value, (dict, list)):
            _descend(value.values() if isinstance(value, dict) else value, levels - 1)
