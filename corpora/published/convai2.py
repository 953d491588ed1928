"""ConvAI2 and Persona-Chat as ParlAI text: numbered lines, personas first, then the partner's turn, a tab and yours."""

import re
from collections.abc import Iterator
from functools import partial

from ...dialogue import Dialogue
from ...errors import DataError
from ..io.files import DataFile, Drafts

_PERSONA = re.compile(r"\d+ (your|partner's) persona:(.*)")
_EXCHANGE = re.compile(r"\d+ ([^\t]*)\t([^\t]*)")  # a reward and candidate replies may follow
_ROLES = {"your": "assistant", "partner's": "user"}


def detect(file: DataFile) -> bool:
    # Numbered lines alone will not do: bAbI has them too, with another meaning.
    first = "".join(file.filled_head[:1])
    return first.startswith("1 ") and bool(_PERSONA.match(first))


def read(file: DataFile) -> Drafts:
    for lines in _dialogues(file):
        broken = (number for number, line in lines.items() if not (_PERSONA.match(line) or _EXCHANGE.match(line)))
        yield f"line {next(broken, min(lines))}", partial(_convert, file, lines)


def _dialogues(file: DataFile) -> Iterator[dict[int, str]]:
    """Each dialogue's lines, by their number in the file."""
    lines: dict[int, str] = {}
    for number, line in enumerate(file.lines(), 1):
        if line.startswith("1 ") and lines:
            yield lines
            lines = {}
        if line.strip():
            lines[number] = line
    if lines:
        yield lines


def _convert(file: DataFile, lines: dict[int, str]) -> Dialogue:
    personas: dict[str, dict[str, list[str]]] = {}
    messages = []
    for number, line in lines.items():
        if persona := _PERSONA.match(line):
            if fact := persona[2].strip():
                personas.setdefault(_ROLES[persona[1]], {"facts": []})["facts"].append(fact)
        elif exchange := _EXCHANGE.match(line):
            for role, text in (("user", exchange[1].strip()), ("assistant", exchange[2].strip())):
                if text in ("", "__SILENCE__"):
                    file.skip("silent turns", f"line {number}")
                else:
                    messages.append({"role": role, "content": text})
            if "|" in line[exchange.end() :]:
                file.skip("lists of candidate replies", f"line {number}")
        else:
            raise DataError(
                "expected a number, then a persona sentence or two turns with a tab between them. "
                "Mend or remove that line."
            )
    return {"personas": personas or None, "messages": messages}
