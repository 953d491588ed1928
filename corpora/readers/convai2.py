"""ConvAI2 and Persona-Chat as ParlAI text: numbered lines, personas first, then the partner's turn, a tab and yours."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from ..files import DataFile
from ..records import DataError, Record

_PERSONA = re.compile(r"\d+ (your|partner's) persona:(.*)")
_EXCHANGE = re.compile(r"\d+ ([^\t]*)\t([^\t]*)")  # a reward and candidate replies may follow
_ROLES = {"your": "assistant", "partner's": "user"}


def detect(file: DataFile) -> bool:
    # Numbered lines alone will not do: bAbI has them too, with another meaning.
    first = next((line for line in file.head if line.strip()), "")
    return first.startswith("1 ") and bool(_PERSONA.match(first))


def read(file: DataFile) -> Iterator[tuple[str, Callable[[], Record]]]:
    start, lines = 1, list[str]()
    for number, line in enumerate(file.lines(), 1):
        if not line.strip():
            continue
        if not (_PERSONA.match(line) or _EXCHANGE.match(line)):
            raise DataError(
                f"{file.path}, line {number}: expected a number, then a persona sentence or two turns with a tab "
                "between them. Mend or remove that line."
            )
        if line.startswith("1 ") and lines:
            yield f"line {start}", partial(_convert, lines)
            start, lines = number, []
        lines.append(line)
    if lines:
        yield f"line {start}", partial(_convert, lines)


def _convert(lines: list[str]) -> Record:
    personas: dict[str, dict[str, list[str]]] = {}
    messages = []
    for line in lines:
        if persona := _PERSONA.match(line):
            if fact := persona[2].strip():
                personas.setdefault(_ROLES[persona[1]], {"facts": []})["facts"].append(fact)
        elif exchange := _EXCHANGE.match(line):
            turns = {"user": exchange[1].strip(), "assistant": exchange[2].strip()}
            messages += [
                {"role": role, "content": text} for role, text in turns.items() if text not in ("", "__SILENCE__")
            ]
    return {"personas": personas or None, "messages": messages}
