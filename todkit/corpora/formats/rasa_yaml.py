"""Find the examples of intents, the synonyms and the stories in Rasa's YAML, each with its line."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import yaml

from ...errors import DataError
from ..io.files import DataFile
from ..options import MAX_NESTING

_SECTION = re.compile(r"""["']?(nlu|stories)["']?\s*:\s*(#.*|\[.*)?""")
RULES = {"regex": "pattern", "lookup": "lookup"}  # Rasa's names, and ours


class Line(NamedTuple):
    place: str
    kind: str  # "intent", "synonym", "regex", "lookup", or in a story "bot"
    name: str
    text: str  # with its markup


def detect(file: DataFile) -> bool:
    if file.has_suffix(".yml", ".yaml") and not file.text.is_binary:  # stories or responses may come first
        return any(_SECTION.fullmatch(line) for _, line, _ in file.text.lines())
    first = next((line for line in file.filled_head if not line.startswith(("#", "---", "version:"))), "")
    return bool(_SECTION.fullmatch(first))


def compose(file: DataFile) -> yaml.Node | None:
    """The document as nodes, which know their lines and leave `yes` and `007` as text."""
    text, loader, depth = file.text.read(), getattr(yaml, "CBaseLoader", yaml.BaseLoader), 0
    try:
        for event in yaml.parse(text, loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            place = f"{file.path}, line {event.start_mark.line + 1 if event.start_mark else 1}"
            if depth > MAX_NESTING:
                raise DataError(f"{place}: the YAML is too deep: the limit is {MAX_NESTING} levels. Flatten it.")
            if isinstance(event, yaml.AliasEvent):
                raise DataError(f"{place}: YAML aliases such as *{event.anchor} are not read. Write the value out.")
        return yaml.compose(text, loader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise DataError(f"{file.path}{f', line {mark.line + 1}' if mark else ''}: broken YAML ({cause}).") from None


def _entries(node: yaml.Node | None) -> list[tuple[str, yaml.Node]]:
    return [(str(key.value), value) for key, value in node.value] if isinstance(node, yaml.MappingNode) else []


def _place(node: yaml.Node, below: int = 0) -> str:
    return f"line {node.start_mark.line + 1 + below}"


def lines(file: DataFile) -> Iterator[Line]:
    sections = _entries(compose(file))
    if not any(key in ("nlu", "stories") for key, _ in sections):
        raise DataError(f'{file.path} has no "nlu:" section, which is where Rasa keeps intents and their examples.')
    for key, section in sections:
        if key == "nlu" and isinstance(section, yaml.SequenceNode):
            for item in section.value:
                yield from _read_item(file, item)
        elif key == "nlu" and section.value:
            file.reject(_place(section), '"nlu" must be a list whose items open with "- intent:".')
        elif key not in ("nlu", "stories", "version"):
            file.skip("sections other than nlu", _place(section))


def _items(node: yaml.Node | None) -> list[yaml.Node]:
    return node.value if isinstance(node, yaml.SequenceNode) else []


def stories(file: DataFile) -> Iterator[list[Line]]:
    """Yield the turns of each story in which the user speaks. Steps without words are no turns."""
    for story in (each for key, own in _entries(compose(file)) if key == "stories" for each in _items(own)):
        turns, silent = [], []
        for step in _items(dict(_entries(story)).get("steps")):
            said = {key: own.value.strip() for key, own in _entries(step) if isinstance(own.value, str)}
            if (text := said.get("user") or said.get("bot")) and not text.startswith("/"):
                turns.append(Line(_place(step), "intent" if "user" in said else "bot", said.get("intent", ""), text))
            else:
                silent.append(_place(step))
        if not any(each.kind == "intent" for each in turns):
            file.skip("stories without a user's text", _place(story))
            continue
        if silent:
            file.skip("steps of stories that have no text", silent[0], len(silent))
        yield turns


def _read_item(file: DataFile, item: yaml.Node) -> Iterator[Line]:
    entries = _entries(item)
    fields = dict(entries)
    if "intent" not in fields and (kind := next((key for key in ("synonym", *RULES) if key in fields), None)):
        # A fault in one need not stop the intents.
        texts = _examples(file.quietly(), fields["examples"]) if "examples" in fields else ()
        yield from (Line(place, kind, str(fields[kind].value), text) for place, text in texts)
        return
    intent = fields["intent"].value if "intent" in fields else None
    if not (isinstance(intent, str) and intent.strip() and "examples" in fields and len(fields) == len(entries)):
        file.reject(_place(item), 'an item needs one "intent" with a name, and one "examples". Mend or remove it.')
        return
    if "metadata" in fields:
        file.skip("metadata entries", _place(fields["metadata"]))
    yield from (Line(place, "intent", intent.strip(), text) for place, text in _examples(file, fields["examples"]))


def _examples(file: DataFile, examples: yaml.Node) -> Iterator[tuple[str, str]]:
    if isinstance(examples, yaml.SequenceNode):
        for example in examples.value:
            fields = dict(_entries(example))
            if "metadata" in fields:
                file.skip("metadata entries", _place(fields["metadata"]))
            if isinstance(text := fields.get("text", example).value, str) and text.strip():
                yield _place(example), text
            else:
                file.reject(_place(example), 'an example needs a "text". Mend or remove it.')
    elif isinstance(examples, yaml.ScalarNode) and examples.style != ">":
        for below, line in enumerate(examples.value.split("\n"), examples.style == "|"):
            if line.strip().startswith("-") and line.strip()[1:]:
                yield _place(examples, below), line.strip()[1:]
            elif line.strip().startswith("#"):
                file.skip("comments among examples", _place(examples, below))
            elif line.strip():
                file.reject(_place(examples, below), 'an example is "- " and then its text. Mend or remove that line.')
    else:
        file.reject(_place(examples), 'write "examples: |", and below it one example a line, each after "- ".')
