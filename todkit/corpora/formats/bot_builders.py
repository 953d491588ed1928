"""The example texts in bot builders' exports that are one JSON file: LUIS, CLU, Watson, Alexa and `intents.json`."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial

from ...dialogue import Dialogue, Skip
from ..io.files import DataFile, Drafts
from ..io.nodes import Node
from .items import item_drafts, skip_items
from .spans import (
    OUT_OF_SCOPE,
    Mark,
    Span,
    as_given,
    example,
    fitted,
    from_utf16,
    innermost,
    joined,
    list_matcher,
    synonym_table,
)

_ALEXA_SLOT = re.compile(r"\{(?:([^{}|]*)\|)?\s*([^{}|]+?)\s*\}")  # {slot}, or in older skills {its text|slot}
_NAME_KEYS, _TEXTS_KEYS = ("tag", "intent", "name"), ("patterns", "examples", "utterances", "text")


def _azure_intent(utterance: Node) -> str:
    return OUT_OF_SCOPE if (name := utterance["intent"].text) == "None" else name


def read_luis(file: DataFile) -> Drafts:
    """A LUIS app. `endPos` is an entity's last character, and an entity may have others as its `children`."""

    def spans(entities: Node) -> Iterator[Span]:
        for each in entities:
            yield Span(each["entity"].text, each["startPos"].integer, each["endPos"].integer + 1)
            yield from spans(each.get("children", []))

    def convert(utterance: Node, skip: Skip) -> Dialogue:
        text, found = fitted(utterance["text"].text, list(spans(utterance.get("entities", []))), as_given, from_utf16)
        return example(text, _azure_intent(utterance), add_listed(text, innermost(found, skip)), synonyms)

    app = Node(file.document)
    synonyms = synonym_table(
        (kind["name"].text, value["canonicalForm"].text, value.get("list", []).texts())
        for kind in app.get("closedLists", [])
        for value in kind.get("subLists", [])
    )
    file.list_synonyms(synonyms)
    add_listed = list_matcher(synonyms)
    skip_items(file, app, "patterns", "patterns")
    return item_drafts(file, app["utterances"], "utterances", convert)


def is_clu(file: DataFile) -> bool:
    return file.has("assets/utterances/[]/intent") or file.has(
        "text", "intent", "entities/[]/category", "entities/[]/offset"
    )


def read_clu(file: DataFile) -> Drafts:
    """A project of Azure's conversational language understanding, or a list of its utterances."""

    def convert(utterance: Node, skip: Skip) -> Dialogue:
        text, spans = utterance["text"].text, []
        for each in utterance.get("entities", []):
            start = each["offset"].integer
            spans.append(Span(each["category"].text, start, start + each["length"].integer))
        text, spans = fitted(text, spans, from_utf16)
        messages = example(text, _azure_intent(utterance), add_listed(text, innermost(spans, skip)), synonyms)
        return {"split": utterance.get("dataset").value or None, "messages": messages}

    is_project = file.has("assets")
    assets = Node(file.document)["assets"] if is_project else Node({"utterances": [each for _, each in file.values()]})
    synonyms = synonym_table(
        (kind["category"].text, value["listKey"].text, language.get("values", []).texts())
        for kind in assets.get("entities", [])
        for value in kind.get("list", {}).get("sublists", [])
        for language in value.get("synonyms", [])
    )
    file.list_synonyms(synonyms)
    add_listed = list_matcher(synonyms)
    return item_drafts(file, assets["utterances"], "utterances", convert)


def is_watson(file: DataFile) -> bool:
    return any(file.has(f"{at}intents/[]/intent", f"{at}intents/[]/examples/[]/text") for at in ("", "workspace/"))


def read_watson(file: DataFile) -> Drafts:
    """A skill of IBM's Watson Assistant. An actions skill keeps the same lists under `workspace`."""

    def convert(intent: str, given: Node, skip: Skip) -> Dialogue:
        text, spans = given["text"].text, []
        for mention in given.get("mentions", []):
            spans.append(Span(mention["entity"].text, *mention["location"].range()))
        text, spans = fitted(text, spans, as_given, from_utf16)
        return example(text, intent, add_listed(text, innermost(spans, skip)), synonyms)

    skill = Node(file.document).get("workspace", file.document)
    synonyms = synonym_table(
        (kind["entity"].text, value["value"].text, value.get("synonyms", []).texts())
        for kind in skill.get("entities", [])
        for value in kind.get("values", [])
        if not value.get("patterns")  # the value is then only the name of a regular expression
    )
    file.list_synonyms(synonyms)
    add_listed = list_matcher(synonyms)
    skip_items(file, skill, "dialog_nodes", "nodes of the dialogue flow")
    for intent in skill["intents"]:
        name = intent["intent"].text
        yield from item_drafts(file, intent.get("examples", []), f"intent {name}", partial(convert, name))
    yield from item_drafts(file, skill.get("counterexamples", []), "counterexamples", partial(convert, OUT_OF_SCOPE))


def is_alexa(file: DataFile) -> bool:
    return file.has("interactionModel/languageModel") or file.has("languageModel/intents")


def read_alexa(file: DataFile) -> Drafts:
    """An Alexa skill's interaction model. Its samples are templates, whose slots take their types' values in turn."""
    model = Node(file.document).get("interactionModel", file.document)["languageModel"]
    spellings = {
        kind["name"].text: [
            (each["name"]["value"].text, list(each["name"].get("synonyms", []).texts()))
            for each in kind.get("values", [])
        ]
        for kind in model.get("types", [])
    }
    values = {kind: [value for value, _ in listed] for kind, listed in spellings.items()}
    uses: Counter[str] = Counter()

    def next_value(kind: str) -> str | None:
        uses[kind] += 1
        return choices[(uses[kind] - 1) % len(choices)] if (choices := values.get(kind)) else None

    for intent in model["intents"]:
        name, kinds = intent["name"].text, {slot["name"].text: slot["type"].text for slot in intent.get("slots", [])}
        for slot, kind in kinds.items():
            file.list_synonyms(synonym_table((slot, value, others) for value, others in spellings.get(kind, ())))
        samples, kept = list(intent.get("samples", []).texts()), 0
        for number, sample in enumerate(samples, 1):
            place, (plain, *rest) = f"item {number} of intent {name}", _ALEXA_SLOT.split(sample)
            pieces: list[tuple[str, list[Mark]]] = [(plain, [])]
            for words, slot, plain in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
                pieces += [(words or next_value(kinds.get(slot, "")) or "", [Mark(slot)]), (plain, [])]
            if all(words for words, _ in pieces[1::2]):
                text, spans = joined(pieces)
                kept += 1
                yield place, partial(example, text, OUT_OF_SCOPE if name == "AMAZON.FallbackIntent" else name, spans)
            else:
                file.skip("samples with a slot whose type lists no values, such as AMAZON.DATE", place)
        if samples and not kept:
            file.note(f"gives no example of {name}: each sample has a slot whose type lists no values. Add some.")


def is_intents_json(file: DataFile) -> bool:
    return any(file.has(f"intents/[]/{name}", f"intents/[]/{texts}/[]") for name in _NAME_KEYS for texts in _TEXTS_KEYS)


def read_intents_json(file: DataFile) -> Drafts:
    """The `intents.json` of chatbot tutorials: each intent has a `tag`, `patterns` and canned `responses`."""

    def convert(name: Node, text: Node, skip: Skip) -> Dialogue:
        return example(text.text, name.text, None)

    for number, intent in enumerate(Node(file.document)["intents"], 1):
        name, texts = (
            next((key for key in keys if key in intent.fields), keys[0]) for keys in (_NAME_KEYS, _TEXTS_KEYS)
        )
        if responses := intent.get("responses").value:
            file.skip("canned responses", f"intent {number}", len(responses) if isinstance(responses, list) else 1)
        if intent[texts].value != [""]:  # as tutorials write an intent that has only a fallback reply
            yield from item_drafts(file, intent[texts], f"intent {number}", partial(convert, intent[name]))
