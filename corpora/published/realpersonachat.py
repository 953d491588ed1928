"""RealPersonaChat: one Japanese dialogue a file in `dialogues/`, and everyone's personas in `interlocutors.json`."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from ...errors import DataError
from ..io.files import DataFile
from .two_people import roles_of

_PEOPLE_NAMES = [f"interlocutors.json{suffix}" for suffix in ("", ".gz", ".xz", ".bz2")]


def detect(file: DataFile) -> bool:
    return file.has_objects_with("dialogue_id", "interlocutors", "utterances") or _lists_people(file)


def read(file: DataFile) -> Iterator[tuple[str, Callable[[], dict[str, Any]]]]:
    if _lists_people(file):  # part of the corpus, and read with each dialogue
        return
    folder = file.path.absolute().parent
    nearby = (parent / name for parent in (folder, folder.parent) for name in _PEOPLE_NAMES)
    path = next((path for path in nearby if path.is_file()), None)
    if path is None:
        raise DataError(f"{file.path}: the personas are missing. Put interlocutors.json beside the dialogues folder.")
    people = _read_people(path, path.stat().st_mtime_ns)
    for place, dialogue in file.values():
        yield place, partial(_convert, people, dialogue)


def _lists_people(file: DataFile) -> bool:
    return any(
        isinstance(person, dict) and "interlocutor_id" in person and "persona" in person
        for _, person in file.first_entries()
    )


@lru_cache(maxsize=1)
def _read_people(path: Path, modified: int) -> dict[str, Any]:
    """Parse the file once for its thousands of dialogues, and again when it changes."""
    _, people = next(DataFile(path).values(), ("", None))
    if not isinstance(people, dict):
        raise DataError(f"{path} must be one JSON object that maps ids to speakers. Fetch it again.")
    return people


def _convert(people: dict[str, Any], dialogue: Any) -> dict[str, Any]:
    turns = [(turn["interlocutor_id"], turn["text"].strip()) for turn in dialogue["utterances"]]
    roles = roles_of([speaker for speaker, _ in turns])
    if unknown := [speaker for speaker in roles if speaker not in people]:
        raise DataError(f"the speaker {unknown[0]!r} is not in interlocutors.json. Add them, or remove the dialogue.")
    return {
        "id": dialogue["dialogue_id"],
        "personas": {speaker: persona for speaker in roles if (persona := _persona(people[speaker]))} or None,
        "messages": [{"role": roles[speaker], "speaker": speaker, "content": text} for speaker, text in turns],
    }


def _persona(person: Any) -> dict[str, Any]:
    attributes = person.get("demographic_information") or {}
    persona: dict[str, Any] = {key: str(value).strip() for key, value in attributes.items() if value is not None}
    persona["facts"] = [fact.strip() for fact in person["persona"] if fact.strip()]
    return {key: value for key, value in persona.items() if value}
