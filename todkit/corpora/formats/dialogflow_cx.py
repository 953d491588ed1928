"""A Dialogflow CX agent's JSON package: `intents/NAME/trainingPhrases/en.json` lists an intent's phrases."""

from pathlib import Path

from ...dialogue import OUT_OF_SCOPE, Dialogue
from ...errors import DataError
from ..io.files import DataFile, Drafts
from ..io.neighbours import neighbour
from ..io.nodes import Node
from .builder_types import builder_type
from .items import Item, item_drafts
from .spans import Mark, example, joined, synonym_table

_FOLDERS = (
    "intents",
    "entityTypes",
    "flows",
    "webhooks",
    "testCases",
    "generativeSettings",
    "agentTransitionRouteGroups",
)
_PHRASES = "trainingPhrases"


def detect(file: DataFile) -> bool:
    if not file.has_suffix(".json"):
        return False
    inner = [file.path.absolute(), *file.folders_above()[:4]]
    roots = (each.parent for each in inner if each.name in (*_FOLDERS, "agent.json"))
    is_part = any((root / "agent.json").is_file() and (root / "flows").is_dir() for root in roots)
    return is_part or inner[1].name == _PHRASES or file.has(f"{_PHRASES}/[]/parts/[]/text")


def _settings(file: DataFile, folder: Path) -> Node:
    """An intent or an entity type is described by the file that has its folder's name."""
    path = neighbour([folder], f"{folder.name}.json")
    return Node(file.other(path).document if path else {"displayName": folder.name})


def _entries(file: DataFile, parameter: str, folder: Path) -> list[tuple[str, str, list[str]]]:
    path = neighbour([folder / "entities"], file.path.name)
    listed = (
        [
            (own["value"].text, own.get("synonyms", []).texts())
            for own in Node(file.other(path).document).get("entities", [])
        ]
        if path
        else []
    )
    if _settings(file, folder).get("kind").value == "KIND_REGEXP":
        file.list_rules("pattern", parameter, [value for value, _ in listed])
        return []
    return [(parameter, value, others) for value, others in listed if "@" not in value]  # those are made of others


def read(file: DataFile) -> Drafts:
    def convert(item: Item) -> Dialogue:
        parts = ((part["text"].text, part.get("parameterId", "").text) for part in item["parts"])
        text, spans = joined((text, [Mark(name)] if name else []) for text, name in parts)
        return example(text, label, spans, synonyms)

    folder = file.path.absolute().parent
    if folder.name != _PHRASES and not file.has(_PHRASES):  # read with the phrases
        return iter(())
    phrases, entries = Node(file.document), []
    if folder.name != _PHRASES and not phrases.get("displayName"):
        raise DataError(f"{file.path} does not name the intent of its phrases. Give the agent's whole zip or folder.")
    intent = phrases if phrases.get("displayName") else _settings(file, folder.parent)  # the API gives one object
    label = intent["displayName"].text
    label = OUT_OF_SCOPE if intent.get("isFallback") or label == "Default Negative Intent" else label
    for name, kind in ((each["id"].text, each["entityType"].text) for each in intent.get("parameters", [])):
        if (kind := Path(kind).name.removeprefix("@")).startswith("sys."):
            file.list_rules("type", name, [builder_type(kind)])
        else:
            entries += _entries(file, name, folder.parent.parent.parent / "entityTypes" / kind)
    file.list_entries(synonyms := synonym_table(entries))
    return item_drafts(file, phrases.get(_PHRASES, []), _PHRASES, convert)
