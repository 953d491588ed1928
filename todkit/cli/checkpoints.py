"""What commands do with each kind of checkpoint."""

import argparse
import json
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from transformers import AutoModel, AutoModelForPreTraining, AutoModelForSeq2SeqLM
from transformers.utils.logging import disable_progress_bar

from ..corpora.loading import load_dialogues
from ..corpora.plain_text import read_texts_or_dialogues
from ..corpora.records import Record
from ..errors import UsageError
from ..modeling_tod.backbones.checkpoints import read_config
from ..tokenization.personas import as_persona, persona_of, read_persona
from ..trainers.tasks.acts import TodBertActTrainer
from ..trainers.tasks.dst import TodBertDSTTrainer
from ..trainers.tasks.intent import TodBertIntentTrainer
from ..trainers.tasks.persona import PersonaSparseTrainer
from ..trainers.tasks.pretraining import TodBertPreTrainer
from ..trainers.tasks.response import TodBertResponseTrainer
from .data import Read

logger = logging.getLogger(__name__)


def _before_last_replies(dialogues: list[Record]) -> list[Record]:
    """Logs and test sets end with the true reply. The model's takes its place, in its speaker's persona."""
    questions = []
    for record in dialogues:
        *context, last = record["messages"]
        if context and last["role"] == "assistant":
            personas = (record["personas"] or {}) | {"assistant": persona_of(record, last)}
            record = record | {"messages": context, "personas": personas}
        questions.append(record)
    if count := sum(new is not old for new, old in zip(questions, dialogues, strict=True)):
        logger.info("%d dialogues end with the assistant: answering in place of that turn.", count)
    return questions


class Kind(NamedTuple):
    loader: Any
    trainer: Any
    task: str
    evaluation: dict[str, Any]  # training arguments for `todkit evaluate`
    flags: tuple[str, ...] = ()  # those that only this kind takes
    read: Read = load_dialogues  # for `todkit evaluate`
    to_answer: Callable[[list[Record]], list[Record]] = list  # for `todkit predict`
    job: str = "pretrain"  # the command that trains it


_KINDS = {
    "todbert": Kind(AutoModelForPreTraining, TodBertPreTrainer, "dialogue-embedding", {}),
    "todbert_intent": Kind(
        AutoModel, TodBertIntentTrainer, "dialogue-intent", {}, flags=("every_turn", "oos_threshold"), job="intent"
    ),
    "todbert_dst": Kind(AutoModel, TodBertDSTTrainer, "dialogue-state", {}, flags=("every_turn",), job="dst"),
    "todbert_acts": Kind(AutoModel, TodBertActTrainer, "dialogue-acts", {}, flags=("every_turn",), job="acts"),
    "todbert_response": Kind(
        AutoModel,
        TodBertResponseTrainer,
        "response-selection",
        {},
        flags=("every_turn", "candidates", "top_k"),
        to_answer=_before_last_replies,
        job="response",
    ),
    "persona_sparse": Kind(
        AutoModelForSeq2SeqLM,
        PersonaSparseTrainer,
        "persona-chat",
        {"predict_with_generate": True, "per_device_eval_batch_size": 4},
        flags=("alpha", "persona", "replies"),
        to_answer=_before_last_replies,
        job="persona",
    ),
}
_LANGUAGE_MODEL = _KINDS["persona_sparse"]._replace(evaluation={"stage": "lm"}, read=read_texts_or_dialogues, job="lm")
_NEXT_ACTS = _KINDS["todbert_acts"]._replace(to_answer=_before_last_replies, job="next-acts")


def check_model_name(name: str) -> None:
    if name.startswith(("/", ".", "~")) and not Path(name).is_dir():
        raise UsageError(f"{name}: no such folder. Give a checkpoint's folder or a model's name on the Hub.")


def kind_of(name: str, *accepted: str) -> Kind:
    check_model_name(name)
    disable_progress_bar()
    settings = read_config(name, accepted or tuple(_KINDS))
    if settings.get("stage") == "lm":
        return _LANGUAGE_MODEL
    return _NEXT_ACTS if settings.get("next_acts") else _KINDS[settings["model_type"]]


def identify(options: argparse.Namespace, *accepted: str) -> tuple[Kind, dict[str, Any]]:
    """The kind of the checkpoint `options.model`, and the values of those of its own flags that were given."""
    kind = kind_of(options.model, *accepted)
    special = {flag for each in _KINDS.values() for flag in each.flags}
    given = {flag: value for flag, value in vars(options).items() if flag in special and value is not None}
    if foreign := given.keys() - set(kind.flags):
        raise UsageError(f"--{min(foreign)} does not apply to {options.model}, which is a {kind.task} model.")
    if "persona" in given:
        given["persona"] = parse_persona(given["persona"])
    return kind, given


def parse_persona(text: str) -> dict[str, list[str]]:
    """JSON, or text as `read_persona` takes it, or a file of either."""
    if text.endswith((".json", ".jsonl", ".txt")):
        text = Path(text).read_text(encoding="utf-8-sig")
    if text.lstrip().startswith(("{", "[")):
        try:
            return as_persona(json.loads(text))
        except json.JSONDecodeError as error:
            raise UsageError(f"The persona is broken JSON: {error}.") from None
    return read_persona(text)
