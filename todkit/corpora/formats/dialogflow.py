"""A Dialogflow ES agent: `intents/NAME.json` describes an intent, and `NAME_usersays_en.json` lists its phrases."""

import re
from functools import partial
from pathlib import Path

from ...dialogue import OUT_OF_SCOPE, Dialogue
from ..io.files import DataFile, Drafts
from ..io.neighbours import neighbour, parsed_once
from ..io.nodes import Node
from .builder_types import builder_type
from .spans import Mark, example, joined, spelling_key

_PHRASES = re.compile(r"(.*)_usersays_([\w-]+)\.json.*")


def _has_phrases(file: DataFile) -> bool:
    return file.has("data/[]/text isTemplate", "userSays/[]/data/[]/text")


def detect(file: DataFile) -> bool:
    if _PHRASES.fullmatch(file.path.name):  # a broken one must be an error, or its intent would be lost
        return True
    if not file.is_json:
        return False
    folder = file.path.absolute().parent
    is_part = folder.name in ("intents", "entities") or file.path.name in ("agent.json", "package.json")
    root = folder.parent if folder.name in ("intents", "entities") else folder
    is_agent = is_part and (root / "agent.json").is_file() and (root / "intents").is_dir()
    return is_agent or _has_phrases(file)


def read(file: DataFile) -> Drafts:
    named = _PHRASES.fullmatch(file.path.name)
    if file.has("userSays"):  # older exports, and an intent that is downloaded alone
        intent = Node(file.document)
        phrases = intent["userSays"]
    elif named or _has_phrases(file):
        name = named[1] if named else file.path.stem
        # A file's name lacks the characters that a path cannot have.
        path = neighbour([file.path.parent], f"{name}.json") if named else None
        intent, phrases = Node(file.other(path).document if path else {"name": name}), Node(file.document)
    else:  # read with the phrases
        return
    label = OUT_OF_SCOPE if intent.get("fallbackIntent") else intent["name"].text
    # A fallback intent's phrases are out of scope in any context.
    contexts = [] if label == OUT_OF_SCOPE else intent.get("contexts", []).texts()
    for number, phrase in enumerate(phrases, 1):
        if isinstance(phrase.value, dict) and phrase.get("isTemplate"):
            file.skip("templates", f"item {number}")
        else:
            yield f"item {number}", partial(_convert, file, named[2] if named else "en", label, contexts, phrase)


def _convert(file: DataFile, language: str, intent: str, contexts: list[str], phrase: Node) -> Dialogue:
    def marks(part: Node) -> list[Mark]:
        kind = part.get("meta", "").text.removeprefix("@")
        if kind in ("", "sys.ignore"):
            return []
        name, folder = part.get("alias", "").text or kind, file.path.absolute().parent.parent / "entities"
        path, settings = (neighbour([folder], f"{Path(kind).name}{end}.json") for end in (f"_entries_{language}", ""))
        file.list_rules("type", name, [builder_type(kind)] * kind.startswith("sys."))
        if path and settings and _is_regexp(settings):
            file.list_rules("pattern", name, _values(path).values())
            return [Mark(name)]
        values = _values(path) if path else {}
        if not values.keys() <= file.findings.synonyms.get(name, {}).keys():
            file.list_entries({(name, words): value for words, value in values.items()})
        return [Mark(name, values.get(spelling_key(part["text"].text)))]

    text, spans = joined((part["text"].text, marks(part)) for part in phrase["data"])
    return example(text, intent, spans, contexts=contexts or None)


@parsed_once
def _is_regexp(path: Path) -> bool:
    return Node(DataFile(path).document).get("isRegexp").value is True


@parsed_once
def _values(path: Path) -> dict[str, str]:
    """Return the value of each spelling. An entry that is made of other entities has an @, and is left out."""
    entries = [(entry["value"].text, entry.get("synonyms", []).texts()) for entry in Node(DataFile(path).document)]
    return {
        spelling_key(words): value
        for value, own in entries
        for words in own or [value]
        if not re.search(r"(^| )@\w", value)
    }
