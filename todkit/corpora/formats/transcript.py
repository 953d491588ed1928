"""Transcripts: text in which each turn opens with its speaker, as in "User: A taxi, please."."""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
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
_DETAIL = re.compile(r"\b(date|time|timestamp|started|duration|id|channel|subject|topic|title|ticket)\b", re.IGNORECASE)
_IN_A_CELL = re.compile(r'(?:^|[,;\t])"[\w ]{1,30}:')  # a table with a transcript in each row
_COLOUR = re.compile("\x1b\\[[0-9;]*m")  # in text copied from a terminal
_MOST_TITLE_LINES = 10
_MOST_LABELS_NAMED = 100


class Turn(NamedTuple):
    number: int
    place: str
    speaker: str  # empty for whatever comes before the first turn
    lines: list[str]
    is_timed: bool = False
    person: str | None = None  # as in "Customer (John):"


class Transcript(NamedTuple):
    turns: list[Turn]
    id: str | None = None
    split: str | None = None


def turns_in(lines: Iterable[str], roles: Roles, place: str | None = None) -> Iterator[Turn]:
    """Each turn with all the lines up to the next. Without `place`, its place is its line."""
    turn = Turn(1, place or "line 1", "", [])
    for number, line in enumerate((_COLOUR.sub("", line) for line in lines), 1):
        match = _TURN.fullmatch(line.strip())
        if match and roles.find(match["name"]) and not _HEADING.fullmatch(line.strip()):
            yield turn
            text, is_timed = match["text"].strip(), bool(match["before"] or match["after"])
            turn = Turn(number, place or f"line {number}", match["name"], [text], is_timed, match["person"])
        else:
            turn.lines.append(line.rstrip())
    yield turn


def has_both_sides(turns: Iterable[Turn], roles: Roles) -> bool:
    present = {roles.find(turn.speaker) for turn in turns}
    return "user" in present and bool(present & {"assistant", "system"})


def labels_in(lines: Iterable[str]) -> list[str]:
    """The name that opens each line that looks like a turn."""
    return [match["name"] for line in lines if (match := _TURN.fullmatch(line.strip()))]


def is_in_cells(lines: Iterable[str]) -> bool:
    return any(map(_IN_A_CELL.search, lines))


def detect(file: DataFile) -> bool:
    if file.is_json:
        return False
    roles = Roles(file)
    title, *turns = turns_in(file.head, roles)
    if is_in_cells(title.lines):
        return False
    title_lines = sum(map(bool, title.lines))
    # A README may quote a dialogue, but has more prose than turns.
    is_mostly_turns = title_lines <= _MOST_TITLE_LINES and 3 * len(turns) >= sum(bool(line) for line in file.head)
    # A story may open with two speakers, and go on in prose.
    goes_on = len(turns) > 2 or not turns or sum(map(bool, turns[-1].lines)) <= 2 * _MOST_TITLE_LINES
    return has_both_sides(turns, roles) and goes_on and (not title_lines or is_mostly_turns)


def has_long_turns(file: DataFile) -> bool:
    """A second look, for a file that no format takes: a long turn may fill the first lines."""
    if file.is_json or file.text.is_binary or not labels_in(file.head):
        return False
    roles = Roles(file)
    title, *turns = turns_in(file.opening_lines(), roles)
    prose = [line for line in title.lines if line and not (_is_divider(line) or labels_in([line]))]
    return has_both_sides(turns, roles) and not is_in_cells(title.lines) and len(prose) <= (2 if len(turns) > 2 else 0)


def _is_divider(line: str) -> bool:
    return bool(_RULE.fullmatch(line.strip()) or _HEADING.fullmatch(line.strip()))


def _text_end(lines: list[str], details: Container[str]) -> int:
    """Where a turn's own lines end: at a rule or heading that only titles and details such as "Date: ..." follow.

    After a bare rule, "Step: ..." may as well be the reply's, so one label must be usual or among the file's `details`.
    """
    end, labels = len(lines), list[str]()
    for index in range(len(lines) - 1, 0, -1):
        if _is_divider(lines[index]):
            is_known = any(label in details or _DETAIL.search(label) for label in labels)
            if is_known or not labels or _HEADING.fullmatch(lines[index].strip()):
                end, labels = index, []
        elif match := _TURN.fullmatch(lines[index]):
            labels.append(match["name"])
        elif lines[index]:
            break
    return end


def _gap(lines: list[str]) -> int:
    return next((count for count, line in enumerate(reversed(lines[1:])) if line), len(lines) - 1)


def _layout(file: DataFile, roles: Roles) -> tuple[set[str], int | None]:
    """The labels of a dialogue's details, and the usual gap between turns, or None if rules or headings divide."""
    details: set[str] = set()
    gaps, widest, doubtful = Counter[int](), 0, None
    for turn, following in pairwise(turns_in(file.lines(), roles)):
        if not turn.speaker:
            details = set(labels_in(turn.lines))
            continue
        if (end := _text_end(turn.lines, details)) < len(turn.lines):
            if turn.lines[end] not in turn.lines[1:end]:
                return details, None
            doubtful = doubtful or turn.number + end  # it may close a part of the reply that the same rule opened
        if roles.find(turn.speaker) == "user" != roles.find(following.speaker):  # seldom the end of a dialogue
            gaps[_gap(turn.lines)] += 1
        widest = max(widest, _gap(turn.lines))
    usual = min(gaps, key=lambda gap: (-gaps[gap], gap), default=0)
    if doubtful and widest <= usual:
        file.note(f"has a rule in line {doubtful} that was read as the end of a dialogue. If it is not, remove it.")
        return details, None
    return details, usual


def _transcripts(file: DataFile, roles: Roles) -> Iterator[Transcript]:
    """Each dialogue's turns, without the titles and rules that follow them."""
    details, usual_gap = _layout(file, roles)
    turns = []
    for turn in turns_in(file.lines(), roles):
        end = _text_end(turn.lines, details) if turn.speaker else 0
        if usual_gap is not None and 0 < end < len(turn.lines) and turn.lines[end] in turn.lines[1:end]:
            end = len(turn.lines)
        for number, line in enumerate(turn.lines[end:], turn.number + end):
            if any(map(str.isalnum, line)):
                file.skip("titles and other lines outside turns", f"line {number}")
        if turn.speaker:
            turns.append(turn._replace(lines=turn.lines[:end]))
            if end < len(turn.lines) or (usual_gap is not None and _gap(turn.lines) > usual_gap):
                yield Transcript(turns)
                turns = []
    if turns:
        yield Transcript(turns)


def read(file: DataFile) -> Drafts:
    if not any(turn.speaker for turn in turns_in(file.lines(), Roles(file))):
        names = list(dict.fromkeys(labels_in(file.head))) or ["Anna", "Ben"]
        raise DataError(f'{file.path}: no line opens with a speaker such as "User:" or "Agent:". {roles_remedy(names)}')
    return read_transcripts(file, _transcripts)


def read_transcripts(file: DataFile, find: Callable[[DataFile, Roles], Iterator[Transcript]]) -> Drafts:
    def survey() -> Iterator[list[str | None]]:
        return ([roles.find(turn.speaker) for turn in each.turns] for each in find(file.quietly(), roles))

    roles = Roles(file, survey)
    labels: dict[str, str] = {}
    speakers: dict[str, str] = {}
    for turns, identifier, split in find(file, roles):
        for turn in turns:
            speakers[turn.speaker.casefold()] = turn.speaker
            for label in labels_in(turn.lines[1:]) if len(labels) < _MOST_LABELS_NAMED else ():
                labels.setdefault(label, turn.place)
        if messages := [message for turn in turns if (message := _message(file, turn, roles))]:
            yield turns[0].place, partial(dict, id=identifier, split=split, messages=messages)
    if labels:
        quoted = short_list(f'"{label}:"' for label in labels)
        file.note(
            f"has lines that open with {quoted}, which were read as part of the turn before (first after "
            f"{next(iter(labels.values()))}). If they are speakers, name them with --roles NAME=user or NAME=assistant."
        )
    agents = [name for name in speakers.values() if roles.find(name) == "assistant"]
    if len(agents) > 1 and not file.options.roles:
        file.note(f"has several names that were each read as the start of the assistant's turn: {short_list(agents)}.")


def _message(file: DataFile, turn: Turn, roles: Roles) -> Message | None:
    skip, text = partial(file.skip, place=turn.place), "\n".join(turn.lines).strip()
    message = read_message({"role": turn.speaker, "content": text, "speaker": turn.person}, roles.of, skip)
    is_kept = text or roles.keeps_blank(turn.speaker)
    if message and (turn.is_timed or not is_kept):
        skip("time stamps" if is_kept else "empty turns")
    return message if is_kept else None
