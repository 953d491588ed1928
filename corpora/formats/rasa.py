"""Rasa's NLU training data: YAML, and the Markdown and JSON of earlier versions."""

import re
from collections.abc import Iterator
from functools import partial

from ...dialogue import ANY_KIND, Dialogue, Skip
from ...errors import DataError
from ..io.files import DataFile, Drafts
from ..io.json_text import BrokenJson, parse_json
from ..io.nodes import Node
from . import rasa_yaml
from .items import item_drafts, skip_items
from .rasa_yaml import OTHER_ITEMS, Line
from .spans import Mark, Span, as_given, example, fitted, joined

# [Leeds](city), [Leeds]{"entity": "city"} and [Leeds][{"entity": "city"}, {"entity": "place"}]
_ENTITY = re.compile(r"\[([^\[\]]+)\](\([^()]+\)|\{[^{}]+\}|\[\s*\{[^\[\]]+\])")
_HEADING = re.compile(r"##\s*(intent|synonym|regex|lookup)\s*:\s*(\S.*)")
_ITEM = re.compile(r"[-*+]\s*(\S.*)")
_HTML_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)


def _is_markdown(file: DataFile) -> bool:
    lines = _HTML_COMMENT.sub("", "\n".join(file.head)).strip().split("\n")
    return bool(_HEADING.match(lines[0]))


def detect(file: DataFile) -> bool:
    return rasa_yaml.detect(file) or _is_markdown(file) or file.has("rasa_nlu_data")


def read(file: DataFile) -> Drafts:
    if file.is_json and file.has("rasa_nlu_data"):
        yield from _read_json(file, Node(file.document)["rasa_nlu_data"])
        return
    lines = list(_markdown_lines(file) if _is_markdown(file) else rasa_yaml.lines(file))
    examples = [line for line in lines if line.kind == "intent"]
    synonyms = {line.text.strip().lower(): line.name for line in lines if line.kind == "synonym"}
    if is_marked := any(_ENTITY.search(line.text) for line in examples):
        # A value that one example gives holds for the same words in the others.
        marked = (match.groups() for line in examples for match in _ENTITY.finditer(line.text))
        given = ((words, mark.value) for words, markup in marked for mark in _marks(markup, lambda reason: None))
        synonyms = {words.strip().lower(): value for words, value in given if value} | synonyms
    file.list_synonyms({(ANY_KIND, line.text.strip()): line.name for line in lines if line.kind == "synonym"})
    for line in examples:
        yield line.place, partial(_convert, line, synonyms if is_marked else None, partial(file.skip, place=line.place))


def _marks(markup: str, skip: Skip) -> list[Mark]:
    if markup.startswith("("):
        entity, _, value = markup[1:-1].partition(":")
        return [Mark(entity.strip(), value.strip() or None)]
    try:
        parsed = Node(parse_json(markup if markup.startswith("[") else f"[{markup}]"))
        return [_mark(each, skip) for each in parsed]
    except (BrokenJson, DataError):
        skip('entities whose markup is not JSON such as {"entity": "city"}')
        return []


def _mark(entity: Node, skip: Skip) -> Mark:
    if entity.get("role") or entity.get("group"):
        skip("roles and groups of entities")
    value = entity.get("value").value
    return Mark(entity["entity"].text, None if value is None else str(value))


def _convert(line: Line, synonyms: dict[str, str] | None, skip: Skip) -> Dialogue:
    plain, *rest = _ENTITY.split(line.text)
    pieces: list[tuple[str, list[Mark]]] = [(plain, [])]
    for words, markup, plain in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        pieces += [(words, _marks(markup, skip)), (plain, [])]
    text, spans = joined(pieces)
    if synonyms is None or not all(marks for _, marks in pieces[1::2]):  # else a lost entity would be taught as none
        return example(text, line.name, None)
    return example(text, line.name, _with_synonyms(text, spans, synonyms))


def _with_synonyms(text: str, spans: list[Span], synonyms: dict[str, str]) -> list[Span]:
    """Rasa's synonyms hold for every kind of entity."""
    return [span._replace(value=span.value or synonyms.get(text[span.start : span.end].lower())) for span in spans]


def _markdown_lines(file: DataFile) -> Iterator[Line]:
    text = _HTML_COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), file.text.read())
    kind = name = ""
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        place = f"line {number}"
        if heading := _HEADING.fullmatch(line):
            kind, name = heading.groups()
            if kind in OTHER_ITEMS:
                file.skip(OTHER_ITEMS[kind], place)
        elif item := _ITEM.fullmatch(line):
            yield Line(place, kind, name, item[1])
        elif line and (kind not in OTHER_ITEMS or line.startswith("#")):  # a lookup table may name a file
            kind = "" if line.startswith("#") else kind
            file.reject(place, 'expected "## intent:name", or "- " and then an example. Mend or remove that line.')


def _read_json(file: DataFile, data: Node) -> Drafts:
    def convert(given: Node, skip: Skip) -> Dialogue:
        text, spans = given["text"].text, []
        for entity in given.get("entities", []):
            mark, start, end = _mark(entity, skip), entity["start"].integer, entity["end"].integer
            spans.append(Span(mark.entity, start, end, None if mark.value == text[start:end] else mark.value))
        text, spans = fitted(text, spans, as_given)
        return example(text, given.get("intent", "").text.strip() or None, _with_synonyms(text, spans, synonyms))

    groups = data.get("entity_synonyms", [])
    synonyms = {words.lower(): group["value"].text for group in groups for words in group.get("synonyms", []).texts()}
    file.list_synonyms({(ANY_KIND, words): value for words, value in synonyms.items()})
    skip_items(file, data, "regex_features", OTHER_ITEMS["regex"])
    skip_items(file, data, "lookup_tables", OTHER_ITEMS["lookup"])
    for key in ("common_examples", "intent_examples", "entity_examples"):
        yield from item_drafts(file, data.get(key, []), key, convert)
