"""A Wit.ai app: `utterances/` has its texts, and `entities/NAME.json` each kind's keywords."""

from pathlib import Path

from ...dialogue import OUT_OF_SCOPE, Dialogue
from ..io.files import DataFile, Drafts
from ..io.neighbours import neighbour
from ..io.nodes import Node
from .builder_types import builder_type
from .items import Item, item_drafts
from .spans import Span, as_given, check_words, example, fitted, from_utf16, innermost, synonym_table

_UTTERANCES = ("utterances/[]/text utterances/[]/traits", "utterances/[]/entities/[]/body")


def _root(file: DataFile) -> Path:
    folder = file.path.absolute().parent
    return folder.parent if folder.name in ("utterances", "intents", "entities", "traits") else folder


def detect(file: DataFile) -> bool:
    root = _root(file)
    is_part = file.path.name == "app.json" or root != file.path.absolute().parent
    return file.has(*_UTTERANCES) or (is_part and (root / "app.json").is_file() and (root / "utterances").is_dir())


def _span(entity: Node) -> Span:
    """`wit$location:from` is the kind `location` in the role `from`. A role that repeats its kind is none."""
    kind, _, role = entity["entity"].text.removeprefix("wit$").partition(":")
    return Span(kind, entity["start"].integer, entity["end"].integer, role=None if role in ("", kind) else role)


def read(file: DataFile) -> Drafts:
    def convert(item: Item) -> Dialogue:
        entities = list(item.get("entities", []))
        text, spans = fitted(item["text"].text, list(map(_span, entities)), as_given, from_utf16)
        check_words(text, spans, [each.get("body", "").text for each in entities])
        for _ in (inner for each in entities for inner in each.get("entities", [])):
            item.skip("entities inside another")
        for _ in item.get("traits", []):
            item.skip("traits")
        return example(text, item.get("intent", "").text or OUT_OF_SCOPE, innermost(spans, item.skip), synonyms)

    if "utterances" not in Node(file.document).fields:  # read with the texts
        return iter(())
    utterances, entries = Node(file.document)["utterances"], []
    for name in sorted(
        {each["entity"].text.partition(":")[0] for own in utterances for each in own.get("entities", [])}
    ):
        if (kind := name.removeprefix("wit$")) != name:
            file.list_rules("type", kind, [builder_type(kind)])
        elif path := neighbour([_root(file) / "entities"], f"{Path(name).name}.json"):
            keywords = Node(file.other(path).document).get("keywords", [])
            entries += [(kind, each["keyword"].text, each.get("synonyms", []).texts()) for each in keywords]
    file.list_entries(synonyms := synonym_table(entries))
    return item_drafts(file, utterances, "utterances", convert)
