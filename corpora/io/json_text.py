"""Parse JSON within the limit on nesting, and tell JSON Lines from one JSON document."""

import json
import re
from itertools import pairwise

from ...dialogue import Json
from ..options import MAX_NESTING

JSON_START = re.compile(r'\s*(\{|\[\s*[\[\]{"])')  # text may open with a bracket too

_ONE_KIND = bytes.maketrans(b"{}", b"[]")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


class BrokenJson(ValueError):
    """Text that is not JSON. Its message is the problem, and `place` says where."""

    def __init__(self, problem: str, line: int = 1, column: int | None = None) -> None:
        super().__init__(problem)
        self._line, self._column = line, column

    def place(self, first_line: int) -> str:
        return f"line {first_line + self._line - 1}" + (f", column {self._column}" if self._column else "")


def parse_json(text: str) -> Json:
    try:
        value = json.loads(text)
        if _is_too_deep(text):
            raise RecursionError
    except json.JSONDecodeError as error:
        raise BrokenJson(f"broken JSON ({error.msg}). Mend or remove that line.", error.lineno, error.colno) from None
    except RecursionError:
        raise BrokenJson(f"the JSON is too deep: the limit is {MAX_NESTING} levels. Flatten or remove it.") from None
    except ValueError:
        raise BrokenJson("the JSON holds too long a number. Put it in quotes.") from None
    return value


def _is_too_deep(text: str) -> bool:
    """Works on the brackets of valid JSON, which is many times faster than walking its values."""
    if text.count("[") + text.count("{") <= MAX_NESTING:
        return False
    unescaped = text.encode(errors="replace").replace(b"\\\\", b"").replace(b'\\"', b"")
    structure = unescaped.translate(_ONE_KIND, _NOT_STRUCTURE).replace(b'""', b"")
    brackets = b"".join(structure.split(b'"')[::2])
    for _ in range(MAX_NESTING):
        brackets = brackets.replace(b"[]", b"")  # the innermost level
    return bool(brackets)


def are_json_lines(filled: list[str]) -> bool:
    """Whether a file that opens with these lines has a value on each. Any of them may be broken, the first too."""
    if len(filled) < 2 or 2 * sum(line.lstrip()[0] in "{[" for line in filled) < len(filled):
        return False
    whole = [line[0] in "{[" and is_json(line) for line in filled]
    if whole[0] or any(first and second for first, second in pairwise(whole)):
        return True
    # One item of a list, written on a line of its own, is whole too.
    opens_list = filled[0].rstrip().endswith(("[", "{", "},"))
    return not opens_list and any(is_whole and JSON_START.match(filled[index]) for index, is_whole in enumerate(whole))


def is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (RecursionError, ValueError):
        return False
    return True
