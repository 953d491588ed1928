"""PersonalDialog: Chinese dialogues with key-value profiles, in the ECDT layout or that of the Hugging Face loader."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ...errors import DataError
from ..io.files import DataFile

_LATIN = "[0-9A-Za-zÀ-ÖØ-öø-ɏ]"
_SEGMENT_SPACE = re.compile(f"(?<!{_LATIN}) | (?!{_LATIN})")


def detect(file: DataFile) -> bool:
    return file.has_objects_with("dialog", "profile", "uid")


def read(file: DataFile) -> Iterator[tuple[str, Callable[[], dict[str, Any]]]]:
    for place, dialogue in file.values():
        yield place, partial(_convert, dialogue)


def _convert(dialogue: Any) -> dict[str, Any]:
    profiles = [_persona(profile) for profile in dialogue["profile"]]
    texts, speakers = [_text(turn) for turn in dialogue["dialog"]], list(dialogue["uid"])
    if len(speakers) != len(texts) or not all(speaker in range(len(profiles)) for speaker in speakers):
        raise DataError('"uid" must give a position in "profile" for each turn of "dialog". Mend or remove it.')
    if response := _text(dialogue.get("golden_response") or ""):
        responder = _persona(dialogue.get("responder_profile") or dialogue.get("response_profile") or {})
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


def _strings(value: str | list[str]) -> list[str]:
    """The layouts differ in which strings they wrap in a list."""
    return [value] if isinstance(value, str) else value


def _text(turn: str | list[str]) -> str:
    return _SEGMENT_SPACE.sub("", " ".join(" ".join(_strings(turn)).split()))


def _persona(profile: Any) -> dict[str, Any]:
    tags = (tag.strip() for tag in ";".join(_strings(profile.get("tag") or "")).split(";"))
    persona = {
        "gender": (profile.get("gender") or "").strip(),
        "location": (profile.get("loc") or "").strip(),
        "tags": [tag for tag in tags if tag],
    }
    return {key: value for key, value in persona.items() if value}
