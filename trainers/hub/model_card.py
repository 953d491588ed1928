"""The README of a pushed model."""

import html
import json
import logging
import re
from pathlib import Path
from typing import Any, NamedTuple

from huggingface_hub import ModelCard, ModelCardData
from huggingface_hub.errors import HTTPError
from yaml import YAMLError

from ...configuration.checks import own_fields
from ...jobs import job_of

logger = logging.getLogger(__name__)

_MARK = "<!-- todkit rewrites this card on each push. Delete this line to keep your edits. -->"
_STOCK_MARK = "This model card has been generated automatically"
_HUB_ID = re.compile(r"\w[\w.-]*(/[\w.-]+)?")
_ARGUMENTS = (
    "learning_rate",
    "head_learning_rate",
    "warmup_steps",
    "frozen_layers",
    "lora_rank",
    "backbone_share",
    "seed",
)
_NOT_SETTINGS = re.compile(r".*_token_id|labels|ontology|format_version")
_MOST_LABELS = 200


class CardFacts(NamedTuple):
    repository: str
    config: Any
    args: Any
    state: Any
    data: str
    scores: dict[str, dict[str, float]]


def _as_text(value: Any) -> str:
    """A user's words, so that neither Markdown nor HTML reads anything into them."""
    escaped = html.escape(" ".join(str(value).split()), quote=False)
    return re.sub(r"[\\`*\[\]|#~$:@]|(?<![^\W_])_|_(?![^\W_])", lambda match: f"&#{ord(match[0])};", escaped)


def _listed(value: str | list[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else list(value or [])


def _table(heads: list[str], rows: list[list[Any]]) -> str:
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
    rows += [[name, getattr(args, name)] for name in _ARGUMENTS if getattr(args, name, None) is not None]
    defaults = type(config)
    changed = [name for name in own_fields(defaults) if getattr(config, name) != getattr(defaults, name, None)]
    return _table(
        ["Setting", "Value"],
        rows + [[name, getattr(config, name)] for name in changed if not _NOT_SETTINGS.match(name)],
    )


def _labels(config: Any) -> str:
    names = list(getattr(config, "labels", None) or getattr(config, "ontology", None) or [])
    more = f", and {len(names) - _MOST_LABELS} more" if len(names) > _MOST_LABELS else ""
    return f"It answers with: {', '.join(map(_as_text, names[:_MOST_LABELS]))}{more}." if names else ""


def write_card(
    folder: Path,
    facts: CardFacts,
    language: str | None = None,
    license: str | None = None,
    tags: str | list[str] | None = None,
    model_name: str | None = None,
    finetuned_from: str | None = None,
    dataset_tags: str | list[str] | None = None,
    dataset: str | list[str] | None = None,
    recipe: str | None = None,
) -> None:
    file = folder / "README.md"
    if file.is_file() and not any(mark.encode() in file.read_bytes() for mark in (_MARK, _STOCK_MARK)):
        logger.info("Kept %s, which todkit did not write.", file)
        return
    job = job_of(facts.config.to_dict())
    assert job, "a Trainer takes only the model of its job"
    text, base = job.card(), str(finetuned_from or facts.config.name_or_path or "")
    on_hub = bool(_HUB_ID.fullmatch(base)) and not Path(base).exists()
    origin = "from scratch"
    if base:  # a local path is nobody else's business
        origin = f"from {_as_text(base)}" if on_hub else f"from a local checkpoint, {_as_text(Path(base).name)}"
    terms = f"{_as_text(license)}."
    if not license:
        license = _declared_licence(base) if base else None
        terms = f"{_as_text(license)}, that of the base model." if license else "None was chosen."
    header = ModelCardData(
        library_name="transformers",
        base_model=base if on_hub else None,
        license=license,
        language=language,
        datasets=_listed(dataset_tags) or None,
        tags=list(dict.fromkeys(["todkit", job.task, *_listed(tags)])),
    )
    sources = ", ".join(map(_as_text, _listed(dataset or dataset_tags)))
    name = json.dumps(facts.repository)
    parts = [
        f"---\n{header.to_yaml()}\n---\n{_MARK}",
        f"# {_as_text(model_name or facts.repository.split('/')[-1])}",
        f"{text.summary} It was trained with todkit, {origin}.",
        _labels(facts.config),
        "## Use",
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
    folder.mkdir(parents=True, exist_ok=True)
    file.write_text("\n\n".join(filter(None, parts)) + "\n", encoding="utf-8")
