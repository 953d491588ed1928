"""MkDocs hook: fill the two reference pages from the code, and check the links that leave `docs/`."""

import argparse
import dataclasses
import html
import inspect
import logging
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from mkdocs.structure.pages import Page

import todkit
from todkit.cli.parsers import build_parsers
from todkit.dialogue import Dialogue, Json

log = logging.getLogger("mkdocs.hooks.manual")  # under --strict, a warning here fails the build

# A public class goes under the first heading that names one of its bases.
_KINDS = {
    "Pipelines": "Pipeline",
    "Models": "PreTrainedModel",
    "Configs": "PreTrainedConfig",
    "Tokenizers": "PreTrainedTokenizerBase",
    "Trainers": "Trainer",
    "Training arguments": "TrainingArguments",
    "Other classes": "object",
}
# The methods that a user calls. The classes' other methods serve their own pipelines, Trainers and subclasses.
_METHODS = {
    *("__call__", "conversation", "user", "assistant", "add", "reset", "state_dict", "load_state_dict"),
    *("from_backbone", "from_scratch", "from_pretrained", "from_tokenizer", "from_characters", "load", "save"),
    *("forward", "planned", "answer", "embed", "generate", "part", "index", "build_index", "search"),
    *("add_intents", "add_synonyms", "add_values", "add_heads", "set_schema"),
    *("add_lookups", "add_patterns", "add_types"),
    *("encode_dialogue", "encode_dialogues", "decode_reply"),
    *("choose_oos_threshold", "choose_act_thresholds", "calibrate", "collate", "push_to_hub"),
}


def _escaped(text: str) -> str:
    """Markdown that shows `text` as typed, but for its code spans."""
    parts = re.split(r"(`[^`]*`)", text)
    parts[::2] = [re.sub(r"([*\[\]])", r"\\\1", html.escape(part, quote=False)) for part in parts[::2]]
    return "".join(parts)


def _docstring(owner: object) -> str:
    """Its own docstring as Markdown, with a section such as `Args:` as a list."""
    paragraphs = []
    for paragraph in inspect.cleandoc(owner.__doc__ or "").split("\n\n"):
        title, _, body = paragraph.partition("\n")
        if re.fullmatch(r"(Args|Attributes|Returns|Raises):", title):
            entries = (" ".join(each.split()) for each in re.split(r"\n(?= {4}\S)", body))
            named = (re.sub(r"^([\w*]+(?:, [\w*]+)*):", r"`\1`:", each) for each in entries)
            paragraphs += [title, "\n".join(f"- {_escaped(each)}" for each in named)]
        else:
            paragraphs.append(paragraph if paragraph.startswith("    ") else _escaped(paragraph))
    return "\n\n".join(paragraphs)


def _signature(name: str, function: Callable[..., object]) -> str:
    signature = inspect.signature(function)
    parameters = [each for each in signature.parameters.values() if each.name not in ("self", "cls")]
    text = f"{name}{signature.replace(parameters=parameters)}"
    for alias, meaning in {"Json": Json, "Dialogue": Dialogue}.items():
        text = text.replace(inspect.formatannotation(meaning), alias)
    text = re.sub(r"\*<class '[\w.]*?(\w+)'>", r"Unpack[\1]", text)
    text = re.sub(r"(?<=: )'([^']*)'|(?<=-> )'([^']*)'", r"\1\2", text)  # annotations that were left as strings
    text = re.sub(r"<function (\w+) at \w+>", r"\1", text)
    text = re.sub(r"\b(?:todkit|transformers|collections|typing|pathlib|datasets)(?:\.\w+)*\.(?=\w)", "", text)
    return f"```python\n{text}\n```"


def _class_parts(name: str, owner: type) -> Iterator[str]:
    """Its docstring, then the fields and the methods that todkit gives it. Stock ones are left to their own docs."""
    ours = [base for base in owner.__mro__ if base.__module__.startswith("todkit.")]
    if not dataclasses.is_dataclass(owner) and any("__init__" in vars(base) for base in ours):
        yield _signature(name, inspect.getattr_static(owner, "__init__"))
    yield _docstring(owner)
    if dataclasses.is_dataclass(owner):
        yield from (_docstring(base) for base in ours[1:] if "Args:" in (base.__doc__ or ""))
        declared = {each for base in ours for each in inspect.get_annotations(base)}
        fields = [each for each in dataclasses.fields(owner) if each.name in declared]
        if lines := [f"{each.name} = {each.default!r}" for each in fields if each.default is not dataclasses.MISSING]:
            yield from ("Fields and their defaults:", "```python\n" + "\n".join(lines) + "\n```")
    for member in sorted({each for base in ours for each in vars(base)} & _METHODS):
        method = getattr(owner, member, None)
        if inspect.isroutine(method) and method.__doc__ and method.__module__.startswith("todkit."):
            yield from (_signature(f"{name}.{member}", method), _docstring(method))


def api_reference() -> str:
    sections: dict[str, list[str]] = {kind: [] for kind in ("Functions", *_KINDS)}
    for name in todkit.__all__:
        value = getattr(todkit, name)
        if inspect.isclass(value):
            bases = {base.__name__ for base in value.__mro__}
            kind = next(kind for kind, base in _KINDS.items() if base in bases)
            sections[kind] += [f"### {name}", *_class_parts(name, value)]
        else:
            sections["Functions"] += [f"### {name}", _signature(name, value), _docstring(value)]
    return "\n\n".join(part for kind, parts in sections.items() for part in (f"## {kind}", *parts))


def _help(parser: argparse.ArgumentParser) -> str:
    """What `--help` prints, at one width whatever the terminal's."""
    parser.formatter_class = lambda prog: argparse.RawDescriptionHelpFormatter(prog, width=110)
    return parser.format_help()


def command_reference() -> str:
    parsers = build_parsers().values()
    return "\n\n".join(f"## {parser.prog}\n\n```text\n{_help(parser)}```" for parser in parsers)


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    def as_path(link: re.Match[str]) -> str:
        """The site holds only `docs/`, so such a link becomes the file's path in a clone."""
        text, path = link.groups()
        if not (Path(__file__).parents[1] / path).exists():
            log.warning("%s links to %s, which does not exist.", page.file.src_uri, path)
        return f"`{path}`" if text.strip("`/") == path.strip("/") else f"{text} (`{path}` in a clone)"

    markdown = re.sub(r"\[([^][]*)]\(\.\./([^)#]*)[^)]*\)", as_path, markdown)
    generate = {"api.md": api_reference, "commands.md": command_reference}.get(page.file.src_uri)
    return f"{markdown}\n\n{generate()}" if generate else markdown
