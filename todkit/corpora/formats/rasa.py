"""Rasa's NLU training data: YAML, and the Markdown and JSON of earlier versions."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from ...dialogue import ANY_KIND, Dialogue, Skip
from ...errors import DataError
from ..io.files import DataFile, Drafts, SourceFiles, find_files, is_backup
from ..io.json_text import BrokenJson, parse_json
from ..io.neighbours import neighbour
from ..io.nodes import Node
from ..options import ReadOptions
from . import rasa_yaml
from .items import Item, item_drafts
from .rasa_config import duckling_types
from .rasa_yaml import RULES, Line
from .spans import Mark, Span, Synonyms, as_given, example, fitted, parse_markup, spelling_key

# [Leeds](city), [Leeds]{"entity": "city"} and [Leeds][{"entity": "city"}, {"entity": "place"}]
_ENTITY = re.compile(r"\[([^\[\]]+)\](\([^()]+\)|\{[^{}]+\}|\[\s*\{[^\[\]]+\])")
_HEADING = re.compile(r"##\s*(intent|synonym|regex|lookup)\s*:\s*(\S.*)")
_ITEM = re.compile(r"[-*+]\s*(\S.*)")
_HTML_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_IN_OTHER_FILES = "lookup tables that lie in other files"
_QUOTES = "\"'“”‘’"
_EXAMPLES_KEYS = ("common_examples", "intent_examples", "entity_examples")


def _is_markdown(file: DataFile) -> bool:
    lines = _HTML_COMMENT.sub("", "\n".join(file.head)).strip().split("\n")
    return bool(_HEADING.match(lines[0]))


def detect(file: DataFile) -> bool:
    return rasa_yaml.detect(file) or _is_markdown(file) or file.has("rasa_nlu_data")


def is_in_tests(file: DataFile) -> bool:
    """Whether a file lies in the `tests` folder of a project that has its training data elsewhere."""
    folder = file.path.parent
    is_apart = (folder.parent / "data").is_dir() or any(path.parent != folder for path in file.among)
    return folder.name == "tests" and is_apart


class _Project(NamedTuple):
    """What holds for all the files of a bot, which Rasa reads as one."""

    is_marked: bool  # some example marks an entity, so the others have none
    listed: dict[str, str]  # the values of spellings, from lists of synonyms
    given: dict[str, str]  # and from examples


def read(file: DataFile) -> Drafts:
    project = _survey(file.among, _data_folder(file), file.options.encoding)
    if not project.listed.keys() <= file.findings.synonyms.get(ANY_KIND, {}).keys():
        file.list_synonyms({(ANY_KIND, words): value for words, value in project.listed.items()})
    folders = [file.path.parent, *(folder.parent for folder in file.folders_above()[:3] if folder.name == "data")]
    for dimension, name in (
        duckling_types(config).items() if (config := neighbour(folders, "config.yml", "config.yaml")) else ()
    ):
        file.list_rules("builtin", dimension, [name])
    spellings = (*project.given.items(), *project.listed.items())
    synonyms = {(ANY_KIND, spelling_key(words)): value for words, value in spellings}
    if file.has("rasa_nlu_data"):
        yield from _read_json(file, Node(file.document)["rasa_nlu_data"], synonyms)
        return
    lines = _lines(file)
    for line in lines:  # before the first record, which carries them
        if line.kind in RULES:
            file.list_rules(RULES[line.kind], line.name, [line.text])
    for line in lines:
        if line.kind == "intent":
            skip = partial(file.skip, place=line.place)
            yield line.place, partial(_convert, line, synonyms, project.is_marked, skip)
    for turns in _stories(file):
        yield turns[0].place, partial(_convert_story, turns, synonyms, project.is_marked, file)


def _stories(file: DataFile) -> list[list[Line]]:
    return [] if _is_markdown(file) else list(rasa_yaml.stories(file))


def _convert_story(turns: list[Line], synonyms: Synonyms, is_marked: bool, file: DataFile) -> Dialogue:
    messages: list[Mapping[str, object]] = []
    for line in turns:
        if line.kind == "bot":
            messages.append({"role": "assistant", "content": line.text})
        else:
            messages += _convert(line, synonyms, is_marked, partial(file.skip, place=line.place))
    return messages


def _lines(file: DataFile) -> list[Line]:
    return list(_markdown_lines(file) if _is_markdown(file) else rasa_yaml.lines(file))


def _data_folder(file: DataFile) -> Path | None:
    """Return the folder of training data that holds a file, if a bot's other files lie beside it."""
    folders = (folder for folder in file.folders_above()[:3] if folder.name == "data")
    return next((folder for folder in folders if neighbour([folder.parent], "domain.yml", "config.yml")), None)


@lru_cache(maxsize=1)  # each file of a project asks
def _survey(source: SourceFiles, data_folder: Path | None, encoding: str | None) -> _Project:
    """Look through the files of a source, and those of its bot's `data` folder."""
    beside = SourceFiles(find_files(str(data_folder)) if data_folder else ())
    paths = dict.fromkeys(path.resolve() for path in (*source, *(p for p in beside if not is_backup(p, beside))))
    listed, given, is_marked = dict[str, str](), dict[str, str](), False
    for path in paths:
        file = DataFile(path, options=ReadOptions(encoding=encoding)).quietly()
        skip = partial(file.skip, place="")  # a quiet file counts nothing
        with suppress(DataError):  # reported when its turn comes
            if rasa_yaml.detect(file) or _is_markdown(file):
                for line in chain(_lines(file), *_stories(file)):
                    if line.kind == "synonym":
                        listed[line.text.strip()] = line.name
                    for words, markup in _ENTITY.findall(line.text) if line.kind == "intent" else ():
                        given |= {spelling_key(words): mark.value for mark in _marks(markup, skip) if mark.value}
                        is_marked = True
            elif any("rasa_nlu_data" in line for line in file.head) and file.has("rasa_nlu_data"):
                data = Node(file.document)["rasa_nlu_data"]
                listed |= _json_synonyms(data)
                for item in (item for key in _EXAMPLES_KEYS for item in data.get(key, [])):
                    text, spans = _json_spans(item, skip)
                    given |= {spelling_key(text[span.start : span.end]): span.value for span in spans if span.value}
                    is_marked |= bool(spans)
    return _Project(is_marked, listed, given)


def _marks(markup: str, skip: Skip) -> list[Mark]:
    if markup.startswith("("):
        entity, _, value = markup[1:-1].partition(":")
        if entity.strip().startswith(tuple(_QUOTES)):  # as in ("city") and ("city": "York")
            entity, value = entity.strip(_QUOTES + " "), value.strip(_QUOTES + " ")
        return [Mark(entity.strip(), value.strip() or None)]
    try:
        parsed = Node(parse_json(markup if markup.startswith("[") else f"[{markup}]"))
        return [_mark(each, skip) for each in parsed]
    except (BrokenJson, DataError):
        skip('entities whose markup is not JSON such as {"entity": "city"}')
        return []


def _mark(entity: Node, skip: Skip) -> Mark:
    if entity.get("group"):
        skip("groups of entities")
    value, role = (entity.get(key).value for key in ("value", "role"))
    return Mark(entity["entity"].text, None if value is None else str(value), str(role) if role else None)


def _parts(intent: str) -> list[str] | None:
    """Return the intents that a name such as `greet+ask_price` joins. `c++` and `age_18+` are one."""
    parts = [part.strip() for part in intent.split("+")]
    return parts if parts[1:] and all(any(map(str.isalpha, part)) for part in parts) else None


def _convert(line: Line, synonyms: Synonyms, is_marked: bool, skip: Skip) -> Sequence[Mapping[str, object]]:
    text, spans = parse_markup(line.text, _ENTITY, lambda words, markup: (words, _marks(markup, skip)))
    return example(text, line.name or None, spans if is_marked else None, synonyms, intents=_parts(line.name))


def _markdown_lines(file: DataFile) -> Iterator[Line]:
    text = _HTML_COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), file.text.read())
    kind = name = ""
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        place = f"line {number}"
        if heading := _HEADING.fullmatch(line):
            kind, name = heading.groups()
        elif item := _ITEM.fullmatch(line):
            yield Line(place, kind, name, item[1])
        elif line and kind in RULES and not line.startswith("#"):
            file.skip(_IN_OTHER_FILES, place)
        elif line:
            kind = "" if line.startswith("#") else kind
            file.reject(place, 'expected "## intent:name", or "- " and then an example. Mend or remove that line.')


def _json_synonyms(data: Node) -> dict[str, str]:
    groups = data.get("entity_synonyms", [])
    return {words.lower(): group["value"].text for group in groups for words in group.get("synonyms", []).texts()}


def _json_spans(item: Node, skip: Skip) -> tuple[str, list[Span]]:
    """Return an example's text and spans. A span has a value only if that differs from its words."""
    text, spans = item["text"].text, []
    for entity in item.get("entities", []):
        mark, start, end = _mark(entity, skip), entity["start"].integer, entity["end"].integer
        spans.append(Span(mark.entity, start, end, None if mark.value == text[start:end] else mark.value, mark.role))
    return text, spans


def _read_json(file: DataFile, data: Node, synonyms: Synonyms) -> Drafts:
    def convert(item: Item) -> Dialogue:
        text, spans = fitted(*_json_spans(item, item.skip), as_given)
        intent = item.get("intent", "").text.strip()
        return example(text, intent or None, spans, synonyms, intents=_parts(intent))

    _json_synonyms(data)  # raises for a broken list, which the survey passed over
    for key, rule, field in (("regex_features", "pattern", "pattern"), ("lookup_tables", "lookup", "elements")):
        for each in data.get(key, []):  # a fault in one need not stop the intents
            name, given = (each.value.get(own) if isinstance(each.value, dict) else None for own in ("name", field))
            texts = [given] if rule == "pattern" and isinstance(given, str) else given
            if isinstance(name, str) and name.strip() and isinstance(texts, list):
                file.list_rules(rule, name, (str(text) for text in texts if isinstance(text, str | int)))
            else:
                file.skip(_IN_OTHER_FILES if rule == "lookup" else "regular expressions without a name or text", key)
    for key in _EXAMPLES_KEYS:
        yield from item_drafts(file, data.get(key, []), key, convert)
