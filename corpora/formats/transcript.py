"""Transcripts: text in which each turn opens with its speaker, as in "User: A taxi, please."."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from ...dialogue import Message, read_message
from ...errors import DataError
from ..findings import short_list
from ..io.files import DataFile, Drafts
from .roles import Roles, roles_remedy

_TIME = r"[\[(]?\d[\d:./,T -]{0,24}:\d\d(?: ?[AaPp][Mm])?[\])]?"
_TURN = re.compile(
    rf"(?P<before>{_TIME}[ -]{{1,3}})?(?P<bold>\*\*)?\[?(?P<name>[^\W\d][\w.'@-]{{0,30}}(?: [\w.'-]{{1,20}}){{0,2}}?)"
    rf"\]?(?: \((?P<person>[^\W\d][^():]{{0,40}})\))?(?P<after> {_TIME})?"
    r"(?(bold)(?:\*\*[:：]|[:：]\*\*)|\s?[:：](?!//))(?P<text>.*)"
)
_RULE = re.compile(r"[-=*_~#]{3,}|#+ .*|[-=*]{3,} .* [-=*]{3,}")
_HEADING = re.compile(
    r"\W{0,9}(?:conversation|dialogue|dialog|chat|session|transcript|example|(?:call|ticket)(?= ?#| id))"
    r"(?: id)?[\s#:]{0,3}[a-z_-]{0,9}\d[\w-]{0,40}(?:\W{0,9}|\s?[:(–-].{0,80})"
    r"|\W{0,9}(?:conversation|chat|call) with (?-i:[A-Z])[\w .'-]{0,30}[\w:]",
    re.IGNORECASE,
)
_IN_A_CELL = re.compile(r'(?:^|[,;\t])"[\w ]{1,30}:')  # a table with a transcript in each row
_COLOUR = re.compile("\x1b\\[[0-9;]*m")  # in text copied from a terminal
_MOST_TITLE_LINES = 10
_MOST_LABELS_NAMED = 100


class _Turn(NamedTuple):
    number: int
    speaker: str  # empty for whatever comes before the first turn
    lines: list[str]
    is_timed: bool = False
    person: str | None = None  # as in "Customer (John):"


def _turns(lines: Iterable[str], roles: Roles) -> Iterator[_Turn]:
    """Each turn with all the lines up to the next."""
    turn = _Turn(1, "", [])
    for number, line in enumerate((_COLOUR.sub("", line) for line in lines), 1):
        match = _TURN.fullmatch(line.strip())
        if match and roles.find(match["name"]) and not _HEADING.fullmatch(line.strip()):
            yield turn
            turn = _Turn(
                number, match["name"], [match["text"].strip()], bool(match["before"] or match["after"]), match["person"]
            )
        else:
            turn.lines.append(line.rstrip())
    yield turn


def labels_in(lines: Iterable[str]) -> list[str]:
    """The name that opens each line that looks like a turn."""
    return [match["name"] for line in lines if (match := _TURN.fullmatch(line.strip()))]


def is_in_cells(lines: Iterable[str]) -> bool:
    return any(map(_IN_A_CELL.search, lines))


def detect(file: DataFile) -> bool:
    if file.is_json:
        return False
    roles = Roles(file)
    title, *turns = _turns(file.head, roles)
    if is_in_cells(title.lines):
        return False
    present = {roles.find(turn.speaker) for turn in turns}
    title_lines = sum(map(bool, title.lines))
    # A README may quote a dialogue, but has more prose than turns.
    is_mostly_turns = title_lines <= _MOST_TITLE_LINES and 3 * len(turns) >= sum(bool(line) for line in file.head)
    # A story may open with two speakers, and go on in prose.
    goes_on = len(turns) > 2 or not turns or sum(map(bool, turns[-1].lines)) <= 2 * _MOST_TITLE_LINES
    has_both = "user" in present and bool(present & {"assistant", "system"})
    return has_both and goes_on and (not title_lines or is_mostly_turns)


def _is_divider(line: str) -> bool:
    return bool(_RULE.fullmatch(line.strip()) or _HEADING.fullmatch(line.strip()))


def _text_end(lines: list[str]) -> int:
    """Where a turn's own lines end: at a rule or heading that only titles and details such as "Date: ..." follow."""
    end = len(lines)
    for index in range(len(lines) - 1, 0, -1):
        if _is_divider(lines[index]):
            end = index
        elif lines[index] and not _TURN.fullmatch(lines[index]):
            break
    return end


def _gap(lines: list[str]) -> int:
    return next((count for count, line in enumerate(reversed(lines[1:])) if line), len(lines) - 1)


def _dialogues(file: DataFile, roles: Roles) -> Iterator[list[_Turn]]:
    """Each dialogue's turns, without the titles and rules that follow them."""
    # A first pass finds what divides dialogues: rules or headings, or else a wider gap than there is between turns.
    gaps, has_dividers = Counter[int](), False
    for turn, following in pairwise(_turns(file.lines(), roles)):
        if turn.speaker:
            has_dividers = has_dividers or _text_end(turn.lines) < len(turn.lines)
            if roles.find(turn.speaker) == "user" != roles.find(following.speaker):  # seldom the end of a dialogue
                gaps[_gap(turn.lines)] += 1
    usual_gap = min(gaps, key=lambda gap: (-gaps[gap], gap), default=0)
    turns = []
    for turn in _turns(file.lines(), roles):
        end = _text_end(turn.lines) if turn.speaker else 0
        for number, line in enumerate(turn.lines[end:], turn.number + end):
            if any(map(str.isalnum, line)):
                file.skip("titles and other lines outside turns", f"line {number}")
        if turn.speaker:
            turns.append(turn._replace(lines=turn.lines[:end]))
            if end < len(turn.lines) or (not has_dividers and _gap(turn.lines) > usual_gap):
                yield turns
                turns = []
    if turns:
        yield turns


def read(file: DataFile) -> Drafts:
    def survey() -> Iterator[list[str | None]]:
        return ([roles.find(turn.speaker) for turn in turns] for turns in _dialogues(file.quietly(), roles))

    roles = Roles(file, survey)
    labels: dict[str, int] = {}
    speakers: dict[str, str] = {}
    for turns in _dialogues(file, roles):
        for turn in turns:
            speakers[turn.speaker.casefold()] = turn.speaker
            if len(labels) < _MOST_LABELS_NAMED:
                labels = dict.fromkeys(labels_in(turn.lines[1:]), turn.number) | labels
        if messages := [message for turn in turns if (message := _message(file, turn, roles))]:
            yield f"line {turns[0].number}", partial(list, messages)
    if not speakers:
        names = list(dict.fromkeys(labels_in(file.head))) or ["Anna", "Ben"]
        raise DataError(f'{file.path}: no line opens with a speaker such as "User:" or "Agent:". {roles_remedy(names)}')
    if labels:
        quoted = short_list(f'"{label}:"' for label in labels)
        file.note(
            f"has lines that open with {quoted}, which were read as part of the turn before (first after line "
            f"{min(labels.values())}). If they are speakers, name them with --roles NAME=user or NAME=assistant."
        )
    agents = [name for name in speakers.values() if roles.find(name) == "assistant"]
    if len(agents) > 1 and not file.options.roles:
        file.note(f"has several names that were each read as the start of the assistant's turn: {short_list(agents)}.")


def _message(file: DataFile, turn: _Turn, roles: Roles) -> Message | None:
    skip, text = partial(file.skip, place=f"line {turn.number}"), "\n".join(turn.lines).strip()
    message = read_message({"role": turn.speaker, "content": text, "speaker": turn.person}, roles.of, skip)
    if message and (turn.is_timed or not text):
        skip("time stamps" if text else "empty turns")
    return message if text else None
