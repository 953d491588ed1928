"""The README of a pushed model."""

import html
import re
from pathlib import Path

import transformers
from huggingface_hub import ModelCard, ModelCardData
from huggingface_hub.errors import HTTPError
from jinja2 import Environment, FileSystemLoader
from yaml import YAMLError

from ...configuration.checks import own_fields
from ...jobs import job_of
from ..data.examples import is_stream
from ..job_trainer import JobTrainer
from ..muon import factor_of

CARD_FILE = "README.md"
_MARK = "<!-- todkit rewrites this card on each push. Delete this line to keep your edits. -->"
_STOCK_MARK = "This model card has been generated automatically"
_HUB_ID = re.compile(r"\w[\w.-]*(/[\w.-]+)?")
_ARGUMENTS = (
    "learning_rate head_learning_rate warmup_steps frozen_layers lora_rank mlm_probability swap_probability seed"
)
_NOT_SETTINGS = re.compile(
    r".*_token_id|labels|ontology|schema|synonyms|roles|(sign|joint)_intents|intent_contexts|heads|head_defaults|format_version"
)


def _as_text(value: str | float) -> str:
    """Return a user's words, so that neither Markdown nor HTML reads anything into them."""
    escaped = html.escape(" ".join(str(value).split()), quote=False)
    return re.sub(r"[\\`*\[\]|#~$:@]|(?<![^\W_])_|_(?![^\W_])", lambda match: f"&#{ord(match[0])};", escaped)


def _listed(value: str | list[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else list(value or [])


def _declared_licence(base: str) -> str | None:
    try:
        return ModelCard.load(Path(base, CARD_FILE) if Path(base).is_dir() else base).data.license
    except (OSError, ValueError, HTTPError, YAMLError):
        return None


def _settings(trainer: JobTrainer) -> dict[str, object]:
    config, args, defaults = trainer.model.config, trainer.args, type(trainer.model.config)
    batch = args.per_device_train_batch_size * args.gradient_accumulation_steps * args.world_size
    changed = [name for name in own_fields(defaults) if getattr(config, name) != getattr(defaults, name, None)]
    return (
        {"steps": trainer.state.global_step, "batch": batch}
        | {name: getattr(args, name) for name in _ARGUMENTS.split() if getattr(args, name, None) is not None}
        | ({"muon_factor": factor} if (factor := factor_of(trainer.optimizer)) else {})
        | {name: getattr(config, name) for name in changed if not _NOT_SETTINGS.match(name)}
    )


def is_by_a_person(card: Path) -> bool:
    """Tell whether a README is neither our card nor the stock one that earlier releases wrote for an adapter."""
    text = card.read_text(encoding="latin-1") if card.is_file() else _MARK
    return _MARK not in text and not (_STOCK_MARK in text and "library_name: peft" in text)


def card_of(trainer: JobTrainer) -> str:
    config, args, details, data = trainer.model.config, trainer.args, trainer.card_details, trainer.train_dataset
    job = job_of(config.to_dict())
    assert job, "a Trainer takes only the model of its job"
    base = str(details.get("finetuned_from") or config.name_or_path or "")
    on_hub = bool(_HUB_ID.fullmatch(base)) and not Path(base).exists()
    own_licence = str(details.get("license") or args.hub_license or "")
    header = ModelCardData(
        library_name="transformers",
        base_model=base if on_hub else None,
        license=own_licence or (_declared_licence(base) if base else None),
        language=details.get("language"),
        datasets=_listed(details.get("dataset_tags")) or None,
        tags=list(dict.fromkeys(["todkit", job.task, *_listed(details.get("tags"))])),
    )
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("cards")), trim_blocks=True, keep_trailing_newline=True
    )
    templates.filters["text"] = _as_text
    return templates.get_template(job.card).render(
        header=header,
        mark=_MARK,
        job=job,
        details={name: value for name, value in details.items() if value},
        repository=trainer.hub_model_id or args.hub_model_id or Path(args.output_dir).absolute().name,
        base=base and (base if on_hub else Path(base).absolute().name),  # a local path is nobody else's business
        labels=trainer.known_labels,
        version=transformers.__version__.split("."),
        data="a stream of dialogues" if is_stream(data) else f"{len(data):,} dialogues" if data else "not recorded",
        sources=_listed(details.get("dataset") or details.get("dataset_tags")),
        settings=_settings(trainer),
        scores=trainer.scores,
        is_own_licence=bool(own_licence),
    )
