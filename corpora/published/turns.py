"""What corpora that list their turns and name each turn's speaker share."""

from typing import Any

from ...errors import DataError
from ..io.files import DataFile


def has_turns(file: DataFile, key: str, fields: tuple[str, ...], beside: tuple[str, ...] = ()) -> bool:
    """Whether one of the first objects has the keys `beside`, and under `key` a list of turns with these `fields`."""
    return any(
        isinstance(turn, dict) and all(field in turn for field in fields)
        for value in file.first_values
        if isinstance(value, dict) and isinstance(value.get(key), list) and all(other in value for other in beside)
        for turn in value[key]
    )


def role_of(speaker: Any, user: str, assistant: str) -> str:
    """The role of a speaker in any letter case, given the corpus's names for its two."""
    role = {user: "user", assistant: "assistant"}.get(str(speaker).strip().lower())
    if role is None:
        raise DataError(f"the speaker {speaker!r} is neither {user!r} nor {assistant!r}. Mend or remove it.")
    return role
