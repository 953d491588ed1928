"""PersonalDialog: Chinese dialogues with key-value profiles, in the ECDT layout or that of the Hugging Face loader."""

import re

from ...dialogue import Dialogue, Json
from ...errors import DataError
from ..io.nodes import Node
from .layouts import each_value, having

_LATIN = "[0-9A-Za-zÀ-ÖØ-öø-ɏ]"
_SEGMENT_SPACE = re.compile(f"(?<!{_LATIN}) | (?!{_LATIN})")


def _convert(dialogue: Node) -> Dialogue:
    profiles = [_persona(profile) for profile in dialogue["profile"]]
    texts, speakers = [_text(turn) for turn in dialogue["dialog"]], [each.value for each in dialogue["uid"]]
    if len(speakers) != len(texts) or not all(speaker in range(len(profiles)) for speaker in speakers):
        raise DataError('"uid" must give a position in "profile" for each turn of "dialog". Mend or remove it.')
    if response := _text(dialogue.get("golden_response", "")):
        responder = _persona(dialogue.get("responder_profile") or dialogue.get("response_profile", {}))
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


def _text(turn: Node) -> str:
    return _SEGMENT_SPACE.sub("", " ".join(_joined(turn, " ").split()))


def _persona(profile: Node) -> dict[str, Json]:
    persona: dict[str, Json] = {
        "gender": profile.get("gender", "").text.strip(),
        "location": profile.get("loc", "").text.strip(),
        "tags": [tag.strip() for tag in _joined(profile.get("tag", ""), ";").split(";") if tag.strip()],
    }
    return {key: value for key, value in persona.items() if value}


detect, read = having("dialog", "profile", "uid"), each_value(_convert)
