"""The example texts in bot builders' exports that are one JSON file: LUIS, CLU, Watson and `intents.json`."""

from collections.abc import Iterator
from functools import partial

from ...dialogue import OUT_OF_SCOPE, Dialogue
from ..io.files import DataFile, Drafts
from ..io.nodes import Node
from .builder_types import builder_type
from .items import Item, item_drafts, skip_items
from .spans import Span, as_given, example, example_builder, from_utf16, synonym_table

_NAME_KEYS, _TEXTS_KEYS = ("tag", "intent", "name"), ("patterns", "examples", "utterances", "text")
INTENTS_JSON = [f"intents/[]/{name} intents/[]/{texts}/[]" for name in _NAME_KEYS for texts in _TEXTS_KEYS]
WATSON = [f"{at}intents/[]/intent {at}intents/[]/examples/[]/text" for at in ("", "workspace/")]
CLU = ["assets/utterances/[]/intent", "text intent entities/[]/category entities/[]/offset"]


def _azure_intent(utterance: Node) -> str:
    return OUT_OF_SCOPE if (name := utterance["intent"].text) == "None" else name


def read_luis(file: DataFile) -> Drafts:
    """A LUIS app. `endPos` is an entity's last character, and an entity may have others as its `children`."""

    def spans(holder: Node, key: str) -> Iterator[Span]:
        for each in holder.get(key, []):
            yield Span(
                each["entity"].text,
                each["startPos"].integer,
                each["endPos"].integer + 1,
                role=each.get("role", "").text or None,
            )
            yield from spans(each, "children")

    def convert(item: Item) -> Dialogue:
        return build(item["text"].text, _azure_intent(item), list(spans(item, "entities")), item.skip)

    app = Node(file.document)
    synonyms = synonym_table(
        (kind["name"].text, value["canonicalForm"].text, value.get("list", []).texts())
        for kind in app.get("closedLists", [])
        for value in kind.get("subLists", [])
    )
    build = example_builder(file, synonyms, as_given, from_utf16)
    for kind in app.get("regex_entities", []):
        file.list_rules("pattern", kind["name"].text, [kind["regexPattern"].text])
    for name in (kind["name"].text for kind in app.get("prebuiltEntities", [])):
        file.list_rules("builtin", name, [builder_type(name)] * (name != "ordinal"))
    skip_items(file, app, "patterns", "patterns")
    return item_drafts(file, app["utterances"], "utterances", convert)


def read_clu(file: DataFile) -> Drafts:
    """A project of Azure's conversational language understanding, or a list of its utterances."""

    def convert(item: Item) -> Dialogue:
        spans = []
        for each in item.get("entities", []):
            start = each["offset"].integer
            spans.append(Span(each["category"].text, start, start + each["length"].integer))
        messages = build(item["text"].text, _azure_intent(item), spans, item.skip)
        return {"split": item.get("dataset").value or None, "messages": messages}

    is_project = file.has("assets")
    assets = Node(file.document)["assets"] if is_project else Node({"utterances": [each for _, each in file.values()]})
    synonyms = synonym_table(
        (kind["category"].text, value["listKey"].text, language.get("values", []).texts())
        for kind in assets.get("entities", [])
        for value in kind.get("list", {}).get("sublists", [])
        for language in value.get("synonyms", [])
    )
    for kind in assets.get("entities", []):
        name, expressions = kind["category"].text, kind.get("regex", {}).get("expressions", [])
        file.list_rules("pattern", name, [each["regexPattern"].text for each in expressions])
        file.list_rules("type", name, [builder_type(each["category"].text) for each in kind.get("prebuilts", [])])
    build = example_builder(file, synonyms, from_utf16)
    return item_drafts(file, assets["utterances"], "utterances", convert)


def read_watson(file: DataFile) -> Drafts:
    """A skill of IBM's Watson Assistant. An actions skill keeps the same lists under `workspace`.

    There an intent has the title of its action, unless two actions share that.
    """

    def convert(intent: str, item: Item) -> Dialogue:
        spans = [Span(mention["entity"].text, *mention["location"].range()) for mention in item.get("mentions", [])]
        return build(item["text"].text, intent, spans, item.skip)

    skill = Node(file.document).get("workspace", file.document)
    synonyms = synonym_table(
        (kind["entity"].text, value["value"].text, value.get("synonyms", []).texts())
        for kind in skill.get("entities", [])
        for value in kind.get("values", [])
        if not value.get("patterns")  # the value is then only the name of a regular expression
    )
    build = example_builder(file, synonyms, as_given, from_utf16)
    for kind in skill.get("entities", []):
        name, values = kind["entity"].text, kind.get("values", [])
        file.list_rules("pattern", name, [each for value in values for each in value.get("patterns", []).texts()])
        file.list_rules("builtin", name, [builder_type(name)] * name.startswith("sys-"))
    skip_items(file, skill, "dialog_nodes", "nodes of the dialogue flow")
    actions = [
        (each.get("condition", {}).get("intent", "").text, each.get("title", "").text)
        for each in skill.get("actions", [])
    ]
    titles = {intent: title for intent, title in actions if title and [own for _, own in actions].count(title) == 1}
    for intent in skill["intents"]:
        name = titles.get(intent["intent"].text, intent["intent"].text)
        yield from item_drafts(file, intent.get("examples", []), f"intent {name}", partial(convert, name))
    yield from item_drafts(file, skill.get("counterexamples", []), "counterexamples", partial(convert, OUT_OF_SCOPE))


def read_intents_json(file: DataFile) -> Drafts:
    """The `intents.json` of chatbot tutorials: each intent has a `tag`, `patterns` and canned `responses`."""

    def convert(name: Node, item: Item) -> Dialogue:
        return example(item.text, name.text, None)

    for number, intent in enumerate(Node(file.document)["intents"], 1):
        name = next((key for key in _NAME_KEYS if key in intent.fields), "tag")
        texts = intent[next((key for key in _TEXTS_KEYS if key in intent.fields), "patterns")]
        if responses := intent.get("responses").value:
            file.skip("canned responses", f"intent {number}", len(responses) if isinstance(responses, list) else 1)
        if texts.value != [""]:  # as tutorials write an intent that has only a fallback reply
            yield from item_drafts(file, texts, f"intent {number}", partial(convert, intent[name]))
