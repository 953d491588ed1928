"""Readers of the corpora of small talk, most of which give their speakers personas."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ...dialogue import Dialogue, Json
from ...errors import DataError
from ..formats.items import each_value, entries
from ..io.files import DataFile, Drafts
from ..io.neighbours import neighbour, parsed_once
from ..io.nodes import Node
from ..io.tables import Table, cell_text, find_tables
from .layouts import alternating, roles_of_equals, said

_PARLAI_PERSONA = re.compile(r"\d+ (your|partner's) persona:(.*)")
_PARLAI_EXCHANGE = re.compile(r"\d+ ([^\t]*)\t([^\t]*)")  # a reward and candidate replies may follow
_PARLAI_LINE = re.compile(f"{_PARLAI_PERSONA.pattern}|{_PARLAI_EXCHANGE.pattern}")
_PARLAI_ROLES = {"your": "assistant", "partner's": "user"}
_PEOPLE = "*/interlocutor_id */persona"
REALPERSONACHAT = ["dialogue_id interlocutors utterances", _PEOPLE]
_END_OF_TURN = "__eou__"
_SPC_COLUMNS = {"1": ["user_1_personas"], "2": ["user_2_personas"], "turns": ["best_generated_conversation"]}
_SPC_TURN = re.compile(r"User ([12]): \s*(.+)")
_PLACEHOLDER = re.compile(r"\[[^]]*]")
_LATIN = "[0-9A-Za-zÀ-ÖØ-öø-ɏ]"
_SEGMENT_SPACE = re.compile(f"(?<!{_LATIN}) | (?!{_LATIN})")


def is_convai2(file: DataFile) -> bool:
    # Numbered lines alone will not do: bAbI has them too, with another meaning.
    return file.first_line.startswith("1 ") and bool(_PARLAI_PERSONA.match(file.first_line))


def read_convai2(file: DataFile) -> Drafts:
    """ConvAI2 and Persona-Chat as ParlAI's numbered lines: personas, then the partner's turn, a tab and yours."""
    for lines in _parlai_dialogues(file):
        broken = (number for number, line in lines.items() if not _PARLAI_LINE.match(line))
        yield f"line {next(broken, min(lines))}", partial(_convai2, file, lines)


def _parlai_dialogues(file: DataFile) -> Iterator[dict[int, str]]:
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


def _convai2(file: DataFile, lines: dict[int, str]) -> Dialogue:
    personas: dict[str, dict[str, list[str]]] = {}
    messages: list[dict[str, Json]] = []
    for number, line in lines.items():
        if persona := _PARLAI_PERSONA.match(line):
            if fact := persona[2].strip():
                personas.setdefault(_PARLAI_ROLES[persona[1]], {"facts": []})["facts"].append(fact)
        elif exchange := _PARLAI_EXCHANGE.match(line):
            for role, text in (("user", exchange[1].strip()), ("assistant", exchange[2].strip())):
                if text in ("", "__SILENCE__"):
                    file.skip("silent turns", f"line {number}")
                else:
                    messages.append({"role": role, "content": text})
            if "|" in (last := line[exchange.end() :].rpartition("\t")[2]) and text not in ("", "__SILENCE__"):
                messages[-1]["candidates"] = [each.strip() for each in last.split("|")]
        else:
            raise DataError(
                "expected a number, then a persona sentence or two turns with a tab between them. "
                "Mend or remove that line."
            )
    return {"personas": personas or None, "messages": messages}


def is_dailydialog(file: DataFile) -> bool:
    filled = file.filled_head
    # Most lines will do, so that a broken one is reported as such. A README that shows an example will not.
    return 2 * sum(line.split("\t")[0].rstrip().endswith(_END_OF_TURN) for line in filled) > len(filled)


def read_dailydialog(file: DataFile) -> Drafts:
    """DailyDialog: one dialogue a line, each turn ending in `__eou__`. Columns of labels may follow, after a tab."""
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            yield f"line {number}", partial(_dailydialog, line)


def _dailydialog(line: str) -> Dialogue:
    text, end, rest = line.rpartition(_END_OF_TURN)
    if not end or rest.split("\t")[0].strip():
        raise DataError(f"each turn must end in {_END_OF_TURN}. Mend or remove that line.")
    return alternating(text.split(_END_OF_TURN))


def read_topical_chat(file: DataFile) -> Drafts:
    """Topical-Chat: one JSON object that maps ids to conversations."""
    for identifier, conversation in entries(file, "Topical-Chat is one JSON object that maps ids to conversations"):
        yield f"conversation {identifier}", partial(_topical_chat, conversation)


def _topical_chat(conversation: Node) -> Dialogue:
    turns = conversation["content"]
    roles = roles_of_equals([turn["agent"].text for turn in turns])
    return {"id": conversation.key, "messages": [said(roles[turn["agent"].text], turn["message"]) for turn in turns]}


def _spc_tables(file: DataFile) -> list[Table]:
    return find_tables(file, lambda table: table.candidates(_SPC_COLUMNS).keys() == _SPC_COLUMNS.keys())


def is_spc(file: DataFile) -> bool:
    return "Best Generated Conversation" in "".join(file.head[:1]) and bool(_spc_tables(file))


def read_spc(file: DataFile) -> Drafts:
    """Synthetic-Persona-Chat: a table whose cells hold two personas and a conversation, a sentence or turn a line."""
    if not (tables := _spc_tables(file)):
        raise DataError(f"{file.path}, line 1: the header must name two users' personas and their conversation.")
    for place, row in tables[0].fields(_SPC_COLUMNS):
        lines = {key: [line.strip() for line in cell_text(row[key]).split("\n") if line.strip()] for key in row}
        matches = list(map(_SPC_TURN.match, lines.pop("turns")))
        if other_lines := matches.count(None):
            file.skip('lines that do not start with "User 1: " or "User 2: "', place, other_lines)
        turns = [(match[1], match[2]) for match in matches if match and not _PLACEHOLDER.search(match[2])]
        if unfilled := len(matches) - other_lines - len(turns):
            file.skip("turns with a placeholder such as [user 1's name]", place, unfilled)
        if turns:
            yield place, partial(_spc, lines, turns)
        else:
            file.skip("dialogues with no turn", place)


def _spc(facts: dict[str, list[str]], turns: list[tuple[str, str]]) -> Dialogue:
    roles = roles_of_equals([turns[0][0], *facts])
    return {
        "personas": {role: {"facts": facts[speaker]} for speaker, role in roles.items() if facts[speaker]} or None,
        "messages": [{"role": roles[speaker], "content": text} for speaker, text in turns],
    }


def personaldialog(dialogue: Node) -> Dialogue:
    """PersonalDialog: Chinese dialogues with key-value profiles, in ECDT's layout or the Hugging Face loader's."""
    profiles = [_profile(profile) for profile in dialogue["profile"]]
    texts, speakers = [_unsegmented(turn) for turn in dialogue["dialog"]], [each.value for each in dialogue["uid"]]
    if len(speakers) != len(texts) or not all(speaker in range(len(profiles)) for speaker in speakers):
        raise DataError('"uid" must give a position in "profile" for each turn of "dialog". Mend or remove it.')
    if response := _unsegmented(dialogue.get("golden_response", "")):
        responder = _profile(dialogue.get("responder_profile") or dialogue.get("response_profile", {}))
        if responder not in profiles:
            profiles.append(responder)
        # Only the profile says who responds. Of two people who share one, it is not the one who has just spoken.
        alike = [speaker for speaker, profile in enumerate(profiles) if profile == responder]
        speakers.append(min(alike, key=lambda speaker: speaker in speakers[-1:]))
        texts.append(response)
    return {
        "personas": {str(speaker): profile for speaker, profile in enumerate(profiles) if profile} or None,
        "messages": [
            {"role": "assistant" if speaker == speakers[-1] else "user", "speaker": str(speaker), "content": text}
            for speaker, text in zip(speakers, texts, strict=True)
        ],
    }


def _joined(value: Node, between: str) -> str:
    """The layouts differ in which strings they wrap in a list."""
    return value.value if isinstance(value.value, str) else between.join(value.texts())


def _unsegmented(turn: Node) -> str:
    return _SEGMENT_SPACE.sub("", " ".join(_joined(turn, " ").split()))


def _profile(profile: Node) -> dict[str, Json]:
    persona: dict[str, Json] = {
        "gender": profile.get("gender", "").text.strip(),
        "location": profile.get("loc", "").text.strip(),
        "tags": [tag.strip() for tag in _joined(profile.get("tag", ""), ";").split(";") if tag.strip()],
    }
    return {key: value for key, value in persona.items() if value}


def read_realpersonachat(file: DataFile) -> Drafts:
    """RealPersonaChat: one Japanese dialogue a file in `dialogues/`, and the personas in `interlocutors.json`."""
    if file.has(_PEOPLE):  # part of the corpus, and read with each dialogue
        return iter(())
    if (path := neighbour(file.path.absolute().parents[:2], "interlocutors.json")) is None:
        raise DataError(f"{file.path}: the personas are missing. Put interlocutors.json beside the dialogues folder.")
    return each_value(partial(_realpersonachat, _read_people(path)))(file)


@parsed_once
def _read_people(path: Path) -> dict[str, Node]:
    return dict(entries(DataFile(path), "it must be one JSON object that maps ids to speakers. Fetch it again"))


def _realpersonachat(people: dict[str, Node], dialogue: Node) -> Dialogue:
    turns = [(turn["interlocutor_id"].text, turn["text"]) for turn in dialogue["utterances"]]
    roles = roles_of_equals([speaker for speaker, _ in turns])
    if unknown := [speaker for speaker in roles if speaker not in people]:
        raise DataError(f"the speaker {unknown[0]!r} is not in interlocutors.json. Add them, or remove the dialogue.")
    return {
        "id": dialogue["dialogue_id"].value,
        "personas": {speaker: persona for speaker in roles if (persona := _interlocutor(people[speaker]))} or None,
        "messages": [{**said(roles[speaker], text), "speaker": speaker} for speaker, text in turns],
    }


def _interlocutor(person: Node) -> dict[str, Json]:
    attributes = person.get("demographic_information", {}).fields
    persona: dict[str, Json] = {key: str(value).strip() for key, value in attributes.items() if value is not None}
    persona["facts"] = [fact.strip() for fact in person["persona"].texts() if fact.strip()]
    return {key: value for key, value in persona.items() if value}
