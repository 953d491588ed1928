"""Alexa's skills and Lex V2's bots, whose samples are templates such as "Keep a {bike} for me"."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

from ...dialogue import OUT_OF_SCOPE
from ..io.files import DataFile, Drafts
from ..io.nodes import Node
from .builder_types import SAMPLE_VALUES, builder_type
from .spans import Mark, example, parse_markup, synonym_table

_SLOT = re.compile(r"\{(?:([^{}|]*)\|)?\s*([^{}|]+?)\s*\}")  # {slot}, or in older skills {its text|slot}
_LEX_FILES = ("Bot.json", "BotLocale.json", "Intent.json", "Slot.json", "SlotType.json")


class SlotType(NamedTuple):
    values: Sequence[tuple[str, list[str]]] = ()  # each with its synonyms
    pattern: str = ""


class _Filler:
    """Fills slots with their types' values in turn."""

    def __init__(self, file: DataFile, types: Mapping[str, SlotType]) -> None:
        self.file, self.types, self._values = file, types, dict[str, Iterator[str]]()

    def _next_value(self, name: str) -> str:
        if name not in self._values:
            own = [value for value, _ in self.types[name].values] if name in self.types else None
            self._values[name] = cycle(SAMPLE_VALUES.get(builder_type(name) or "", ()) if own is None else own)
        return next(self._values[name], "")

    def drafts(self, intent: str, slots: Mapping[str, str], samples: Sequence[str], is_fallback: bool) -> Drafts:
        file = self.file

        def fill(words: str, slot: str) -> tuple[str, list[Mark]]:
            words = words or self._next_value(slots.get(slot, ""))
            return words, [Mark(slot)] if words else []

        for slot, name in slots.items():
            own = self.types.get(name, SlotType())
            file.list_entries(synonym_table((slot, value, others) for value, others in own.values))
            file.list_rules("pattern", slot, [own.pattern])
            file.list_rules("type", slot, [None if name in self.types else builder_type(name)])
        filled = [parse_markup(sample, _SLOT, fill) for sample in samples]
        for number, (text, spans) in enumerate(filled, 1):
            place = f"item {number} of intent {intent}"
            if spans is None:
                file.skip("samples with a slot whose type lists no values, such as AMAZON.City", place)
            else:
                yield place, partial(example, text, OUT_OF_SCOPE if is_fallback else intent, spans)
        if filled and all(spans is None for _, spans in filled):
            file.note(f"gives no example of {intent}: each sample has a slot whose type lists no values. Add some.")


def _listed(node: Node, key: str) -> Node:
    """Lex writes an empty list as null."""
    return node.get(key) or Node([], key)


def read_alexa(file: DataFile) -> Drafts:
    model = Node(file.document).get("interactionModel", file.document)["languageModel"]

    def slot_type(kind: Node) -> SlotType:
        names = (each["name"] for each in kind.get("values", []))
        return SlotType([(name["value"].text, name.get("synonyms", []).texts()) for name in names])

    filler = _Filler(file, {kind["name"].text: slot_type(kind) for kind in model.get("types", [])})
    for intent in model["intents"]:
        name, slots = intent["name"].text, {slot["name"].text: slot["type"].text for slot in intent.get("slots", [])}
        yield from filler.drafts(name, slots, intent.get("samples", []).texts(), name == "AMAZON.FallbackIntent")


def is_lex(file: DataFile) -> bool:
    """An export has a bot's folder, which holds `BotLocales`, and beside it a manifest."""
    if file.path.name == "Manifest.json":
        return any(file.path.parent.glob("*/BotLocales"))
    return file.path.name in _LEX_FILES and any((each / "BotLocales").is_dir() for each in file.folders_above()[:7])


def read_lex(file: DataFile) -> Drafts:
    """A locale has `Intents/NAME/Intent.json` with `Slots/NAME/Slot.json`, and `SlotTypes/NAME/SlotType.json`."""
    if file.path.name != "Intent.json":  # the others are read with it
        return

    def documents(folder: Path, pattern: str) -> Iterator[Node]:
        return (Node(file.other(path).document) for path in sorted(folder.glob(pattern)))

    def slot_type(kind: Node) -> SlotType:
        values = [
            (each["sampleValue"]["value"].text, [other["value"].text for other in _listed(each, "synonyms")])
            for each in _listed(kind, "slotTypeValues")
        ]
        regex = (kind.get("valueSelectionSetting") or Node({})).get("regexFilter")
        return SlotType(values, regex["pattern"].text if regex else "")

    intent, folder = Node(file.document), file.path.absolute().parent
    slots = {
        each["name"].text: (each.get("slotTypeName") or Node("")).text
        for each in documents(folder, "Slots/*/Slot.json")
    }
    kinds = (
        kind
        for kind in documents(folder.parents[1], "SlotTypes/*/SlotType.json")
        if kind["name"].text in slots.values()
    )
    samples = [each["utterance"].text for each in _listed(intent, "sampleUtterances")]
    is_fallback = intent.get("parentIntentSignature").value == "AMAZON.FallbackIntent"
    yield from _Filler(file, {kind["name"].text: slot_type(kind) for kind in kinds}).drafts(
        intent["name"].text, slots, samples, is_fallback
    )
