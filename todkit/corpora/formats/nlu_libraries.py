"""The training files of two libraries: a Snips NLU dataset, and an nlp.js corpus."""

import re
from functools import partial

from ...dialogue import OUT_OF_SCOPE, Dialogue
from ..io.files import DataFile, Drafts
from ..io.nodes import Node
from .builder_types import builder_type
from .items import Item, item_drafts
from .spans import Mark, example, joined, synonym_table

SNIPS = ("intents/*/utterances/[]/data/[]/text", "*/[]/data/[]/text */[]/data/[]/entity")
NLPJS = [f"{at}data/[]/intent {at}data/[]/utterances/[]" for at in ("", "domains/[]/")]


def read_snips(file: DataFile) -> Drafts:
    """An entity has its slot's name. The files of Snips's benchmark list each intent's utterances directly."""

    def slot_of(part: Node) -> str:
        return (part.get("slot_name") or part.get("entity", "")).text

    def convert(intent: str, item: Item) -> Dialogue:
        text, spans = joined(
            (part["text"].text, [Mark(slot)] if (slot := slot_of(part)) else []) for part in item["data"]
        )
        return example(text, intent, spans, synonyms)

    dataset = Node(file.document)
    is_whole = "intents" in dataset.fields
    intents = [(name, own["utterances"]) for name, own in dataset["intents"].items()] if is_whole else dataset.items()
    parts = (part for _, own in intents for each in own for part in each["data"] if part.get("entity"))
    entries = []
    for slot, kind in dict.fromkeys((slot_of(part), part["entity"].text) for part in parts):
        if kind.startswith("snips/"):
            file.list_rules("type", slot, [builder_type(kind.removeprefix("snips/"))])
        entity = dataset.get("entities", {}).get(kind, {})
        for each in entity.get("data", []):
            entries.append(
                (slot, each["value"].text, each.get("synonyms", []).texts() * bool(entity.get("use_synonyms", True)))
            )
    file.list_entries(synonyms := synonym_table(entries))
    for name, utterances in intents:
        yield from item_drafts(file, utterances, f"intent {name}", partial(convert, name))


def read_nlpjs(file: DataFile) -> Drafts:
    """An `@kind` in an utterance is filled with the kind's first option."""

    def convert(intent: str, split: str | None, item: Item) -> Dialogue:
        pieces = re.split(r"(?<!\w)@(\w+)", item.text)
        text, spans = joined(
            (first[piece], [Mark(piece)]) if place % 2 and piece in first else ("@" * (place % 2) + piece, [])
            for place, piece in enumerate(pieces)
        )
        return {"split": split, "messages": example(text, intent, spans or None, synonyms)}

    corpus = Node(file.document)
    parts = [corpus, *corpus.get("domains", [])]
    listed = (each for part in parts for each in part.get("entities", {}).items())
    kinds = [(name, Node({"regex": own.value}) if isinstance(own.value, str) else own) for name, own in listed]
    for name, kind in kinds:
        patterns = [regex.text] if isinstance((regex := kind.get("regex", [])).value, str) else regex.texts()
        file.list_rules("pattern", name, [re.sub(r"^/(.*)/[a-z]*$", r"\1", each) for each in patterns])
        if kind.get("trim"):
            file.skip("trim rules", f"entity {name}")
    entries = [(name, value, own.texts()) for name, kind in kinds for value, own in kind.get("options", {}).items()]
    first = {name: (others or [value])[0] for name, value, others in reversed(entries)}
    file.list_entries(synonyms := synonym_table(entries))
    for each in (each for part in parts for each in part.get("data", [])):
        intent = OUT_OF_SCOPE if (name := each["intent"].text) == "None" else name
        if answers := list(each.get("answers", [])):
            file.skip("canned responses", f"intent {name}", len(answers))
        for key, split in (("utterances", None), ("tests", "test")):
            yield from item_drafts(file, each.get(key, []), f"the {key} of {name}", partial(convert, intent, split))
