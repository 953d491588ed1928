"""The README of a pushed model."""

import html
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypedDict

import transformers
from huggingface_hub import ModelCard, ModelCardData
from huggingface_hub.errors import HTTPError
from transformers import PreTrainedConfig, TrainerState
from yaml import YAMLError

from ...configuration.checks import own_fields
from ...jobs import job_of
from ..arguments import DialogueTrainingArguments

_MARK = "<!-- todkit rewrites this card on each push. Delete this line to keep your edits. -->"
_STOCK_MARK = "This model card has been generated automatically"
_HUB_ID = re.compile(r"\w[\w.-]*(/[\w.-]+)?")
_ARGUMENTS = "learning_rate head_learning_rate warmup_steps frozen_layers lora_rank backbone_share seed"
_NOT_SETTINGS = re.compile(r".*_token_id|labels|ontology|format_version")
_MOST_LABELS = 200


class CardDetails(TypedDict, total=False):
    """What only the user knows. `dataset` names the data in words, and `dataset_tags` by its ids on the Hub."""

    language: str
    license: str
    tags: str | list[str]
    model_name: str
    finetuned_from: str
    dataset_tags: str | list[str]
    dataset: str | list[str]
    recipe: str


class CardFacts(NamedTuple):
    repository: str
    config: PreTrainedConfig
    args: DialogueTrainingArguments
    state: TrainerState
    data: str
    scores: dict[str, dict[str, float]]


def _as_text(value: str | float) -> str:
    """A user's words, so that neither Markdown nor HTML reads anything into them."""
    escaped = html.escape(" ".join(str(value).split()), quote=False)
    return re.sub(r"[\\`*\[\]|#~$:@]|(?<![^\W_])_|_(?![^\W_])", lambda match: f"&#{ord(match[0])};", escaped)


def _listed(value: str | list[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else list(value or [])


def _table(heads: list[str], rows: Sequence[Sequence[str | float]]) -> str:
    lines = [map(_as_text, heads), ["---"] * len(heads), *(map(_as_text, row) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _declared_licence(base: str) -> str | None:
    try:
        return ModelCard.load(Path(base, "README.md") if Path(base).is_dir() else base).data.license
    except (OSError, ValueError, HTTPError, YAMLError):
        return None


def _metrics(scores: dict[str, dict[str, float]]) -> str:
    if not scores:
        return "These weights were not evaluated."
    names = dict.fromkeys(name for each in scores.values() for name in each)
    heads = ["dev" if prefix == "eval" else prefix.removesuffix("_after") for prefix in scores]
    rows = [[name, *(f"{each[name]:.5g}" if name in each else "" for each in scores.values())] for name in names]
    return _table(["Metric", *heads], rows)


def _settings(facts: CardFacts) -> str:
    config, args = facts.config, facts.args
    batch = args.per_device_train_batch_size * args.gradient_accumulation_steps * args.world_size
    rows = [["steps", facts.state.global_step], ["batch", batch]]
    rows += [[name, getattr(args, name)] for name in _ARGUMENTS.split() if getattr(args, name, None) is not None]
    defaults = type(config)
    changed = [name for name in own_fields(defaults) if getattr(config, name) != getattr(defaults, name, None)]
    return _table(
        ["Setting", "Value"],
        rows + [[name, getattr(config, name)] for name in changed if not _NOT_SETTINGS.match(name)],
    )


def _labels(config: PreTrainedConfig) -> str:
    names = list(getattr(config, "labels", None) or getattr(config, "ontology", None) or [])
    more = f", and {len(names) - _MOST_LABELS} more" if len(names) > _MOST_LABELS else ""
    return f"It answers with: {', '.join(map(_as_text, names[:_MOST_LABELS]))}{more}." if names else ""


def is_by_a_person(card: Path) -> bool:
    return card.is_file() and not any(mark.encode() in card.read_bytes() for mark in (_MARK, _STOCK_MARK))


def card_of(facts: CardFacts, details: CardDetails) -> str:
    job = job_of(facts.config.to_dict())
    assert job, "a Trainer takes only the model of its job"
    text, base = job.card(), str(details.get("finetuned_from") or facts.config.name_or_path or "")
    on_hub = bool(_HUB_ID.fullmatch(base)) and not Path(base).exists()
    origin = "from scratch"
    if base:  # a local path is nobody else's business
        origin = f"from {_as_text(base)}" if on_hub else f"from a local checkpoint, {_as_text(Path(base).name)}"
    if license := details.get("license") or facts.args.hub_license:
        terms = f"{_as_text(license)}."
    else:
        license = _declared_licence(base) if base else None
        terms = f"{_as_text(license)}, that of the base model." if license else "None was chosen."
    header = ModelCardData(
        library_name="transformers",
        base_model=base if on_hub else None,
        license=license,
        language=details.get("language"),
        datasets=_listed(details.get("dataset_tags")) or None,
        tags=list(dict.fromkeys(["todkit", job.task, *_listed(details.get("tags"))])),
    )
    sources = ", ".join(map(_as_text, _listed(details.get("dataset") or details.get("dataset_tags"))))
    name, recipe = json.dumps(facts.repository), details.get("recipe")
    major, minor, *_ = transformers.__version__.split(".")
    parts = [
        f"---\n{header.to_yaml()}\n---\n{_MARK}",
        f"# {_as_text(details.get('model_name') or facts.repository.split('/')[-1])}",
        f"{text.summary} It was trained with todkit, {origin}.",
        _labels(facts.config),
        "## Use",
        f"The code in this repository needs `transformers>={major}.{minor},<{int(major) + 1}` and `torch`.",
        f"```python\n{text.snippet.replace('NAME', name)}```",
        f'With todkit installed, `import todkit` and call `pipeline("{job.task}", model=...)`, with no remote code.',
        "## Training",
        f"Data: {facts.data}{f', from {sources}' if sources else ''}.",
        f"{f'Recipe: {_as_text(recipe)}. ' if recipe else ''}Config fields that are not listed have their defaults.",
        _settings(facts),
        "## Metrics",
        _metrics(facts.scores),
        "## Limits",
        "\n".join(f"- {limit}" for limit in text.limits),
        "## Licence",
        f"{terms} The training data's own terms may apply too. The code in this repository is under the MIT licence.",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"
