"""RealPersonaChat: one Japanese dialogue a file in `dialogues/`, and everyone's personas in `interlocutors.json`."""

from functools import lru_cache, partial
from pathlib import Path

from ...dialogue import Dialogue, Json
from ...errors import DataError
from ..io.files import DataFile, Drafts
from ..io.nodes import Node
from .layouts import each_value, entries, having, neighbour, roles_of_equals, said

_lists_people = having("*/interlocutor_id", "*/persona")


def detect(file: DataFile) -> bool:
    return file.has("dialogue_id", "interlocutors", "utterances") or _lists_people(file)


def read(file: DataFile) -> Drafts:
    if _lists_people(file):  # part of the corpus, and read with each dialogue
        return iter(())
    if (path := neighbour(file.path.absolute().parents[:2], "interlocutors.json")) is None:
        raise DataError(f"{file.path}: the personas are missing. Put interlocutors.json beside the dialogues folder.")
    return each_value(partial(_convert, _read_people(path, path.stat().st_mtime_ns)))(file)


@lru_cache(maxsize=1)
def _read_people(path: Path, modified: int) -> dict[str, Node]:
    """Parse the file once for its thousands of dialogues, and again when it changes."""
    return dict(entries(DataFile(path), "it must be one JSON object that maps ids to speakers. Fetch it again"))


def _convert(people: dict[str, Node], dialogue: Node) -> Dialogue:
    turns = [(turn["interlocutor_id"].text, turn["text"]) for turn in dialogue["utterances"]]
    roles = roles_of_equals([speaker for speaker, _ in turns])
    if unknown := [speaker for speaker in roles if speaker not in people]:
        raise DataError(f"the speaker {unknown[0]!r} is not in interlocutors.json. Add them, or remove the dialogue.")
    return {
        "id": dialogue["dialogue_id"].value,
        "personas": {speaker: persona for speaker in roles if (persona := _persona(people[speaker]))} or None,
        "messages": [{**said(roles[speaker], text), "speaker": speaker} for speaker, text in turns],
    }


def _persona(person: Node) -> dict[str, Json]:
    attributes = person.get("demographic_information", {}).fields
    persona: dict[str, Json] = {key: str(value).strip() for key, value in attributes.items() if value is not None}
    persona["facts"] = [fact.strip() for fact in person["persona"].texts() if fact.strip()]
    return {key: value for key, value in persona.items() if value}
