"""What commands do with each kind of checkpoint."""

import argparse
import json
from pathlib import Path
from typing import Any, NamedTuple

from transformers import AutoModelForPreTraining, AutoModelForSeq2SeqLM
from transformers.utils.logging import disable_progress_bar

from ..modeling_tod.backbones import read_config
from ..tokenization.personas import as_persona
from ..trainers.persona import PersonaSparseTrainer
from ..trainers.pretraining import TodBertPreTrainer


class Kind(NamedTuple):
    loader: Any
    trainer: Any
    task: str
    evaluation: dict[str, Any]  # training arguments for `todkit evaluate`
    flags: tuple[str, ...] = ()  # those that only this kind takes


_KINDS = {
    "todbert": Kind(AutoModelForPreTraining, TodBertPreTrainer, "dialogue-embedding", {}),
    "persona_sparse": Kind(
        AutoModelForSeq2SeqLM,
        PersonaSparseTrainer,
        "persona-chat",
        {"predict_with_generate": True, "per_device_eval_batch_size": 4},
        flags=("alpha", "persona", "replies"),
    ),
}


def check_model_name(name: str) -> None:
    if name.startswith(("/", ".", "~")) and not Path(name).is_dir():
        raise ValueError(f"{name}: no such folder. Give a checkpoint's folder or a model's name on the Hub.")


def identify(options: argparse.Namespace, *accepted: str) -> tuple[Kind, dict[str, Any]]:
    """The kind of the checkpoint `options.model`, and the values of those of its own flags that were given."""
    check_model_name(options.model)
    disable_progress_bar()
    kind = _KINDS[read_config(options.model, accepted or tuple(_KINDS))["model_type"]]
    special = {flag for each in _KINDS.values() for flag in each.flags}
    given = {flag: value for flag, value in vars(options).items() if flag in special and value is not None}
    if foreign := given.keys() - set(kind.flags):
        raise ValueError(f"--{min(foreign)} does not apply to {options.model}, which is a {kind.task} model.")
    if "persona" in given:
        given["persona"] = parse_persona(given["persona"])
    return kind, given


def parse_persona(text: str) -> dict[str, list[str]]:
    """JSON, a file of JSON or of lines, or parts divided by `;`. A part is `key=value,value` or else a fact."""
    if text.endswith((".json", ".txt")):
        text = Path(text).read_text(encoding="utf-8-sig")
    if text.lstrip().startswith(("{", "[")):
        try:
            return as_persona(json.loads(text))
        except json.JSONDecodeError as error:
            raise ValueError(f"The persona is broken JSON: {error}.") from None
    persona: dict[str, list[str]] = {}
    for part in text.replace("\n", ";").split(";"):
        key, equals, values = (piece.strip() for piece in part.partition("="))
        if equals and key.isidentifier():
            persona.setdefault(key, []).extend([values] if key == "facts" else values.split(","))
        else:
            persona.setdefault("facts", []).append(part)
    return as_persona(persona)
