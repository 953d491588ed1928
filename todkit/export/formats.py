"""Write a checkpoint in another library's format."""

import logging
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from transformers import AutoModel

from ..configuration.hub import locate
from ..configuration.staging import staged
from ..dialogue import Json
from ..errors import UsageError
from ..inference.onnx_export import is_onnx_export
from ..modeling_tod.backbones.checkpoints import read_config
from ..modeling_tod.backbones.conversion import is_todbert
from ..modeling_tod.pretraining import TodBertForPreTraining
from ..modeling_tod.todbert import TodBertPreTrainedModel
from ..tokenization.todbert import TodBertTokenizer
from .check import Exported
from .onnx_graph import write_onnx
from .stock import write_sentence_transformer, write_stock

logger = logging.getLogger(__name__)

_WRITERS: dict[str, Callable[..., Exported]] = {
    "transformers": write_stock,
    "sentence-transformers": write_sentence_transformer,
    "onnx": write_onnx,
}


def export_model(
    model: str | os.PathLike[str], output_dir: str | os.PathLike[str], format: str, int8: bool = False
) -> dict[str, Json]:
    """Export a TOD-BERT checkpoint, and check the result against it. A failed export leaves nothing behind.

    Args:
        model: A checkpoint's folder, or its name on the Hub.
        output_dir: A new or empty folder.
        format: `"transformers"`, `"sentence-transformers"` or `"onnx"`.
        int8: For ONNX, quantize the encoder's weights.

    Returns:
        `output_dir`, `format`, `int8`, the largest relative `difference` that the check saw, and what was `dropped`.
    """
    if format not in _WRITERS:
        raise UsageError(f"There is no format {format!r}. Choose one of: {', '.join(_WRITERS)}.")
    if int8 and format != "onnx":
        raise UsageError(
            f"int8 weights exist only in ONNX, not in {format}. Choose the onnx format, or leave int8 out."
        )
    if (target := Path(output_dir).expanduser()).exists() and (not target.is_dir() or any(target.iterdir())):
        raise UsageError(f"{target} exists and is not an empty folder. Choose a new one; an export overwrites nothing.")
    with staged(target.resolve(), "config.json") as folder, torch.no_grad():
        write = partial(write_onnx, int8=True) if int8 else _WRITERS[format]
        exported = write(*_load(locate(os.path.expanduser(model))), folder)
    if exported.dropped:
        logger.warning("The %s format has no place for %s.", format, " or ".join(exported.dropped))
    return {"output_dir": os.fspath(output_dir), "format": format, "int8": int8, **exported._asdict()}


def _load(name: str) -> tuple[TodBertPreTrainedModel, TodBertTokenizer]:
    if is_onnx_export(name):
        raise UsageError(f"{name} is an ONNX export. Give the checkpoint that it was made from.")
    settings = read_config(name)
    if settings["model_type"] == "persona_sparse":
        raise UsageError(
            f"{name} is a PersonaSparse model, whose decoder none of the formats can hold. Share the checkpoint "
            "itself: it loads without todkit, given trust_remote_code=True."
        )
    if not is_todbert(settings):
        raise UsageError(f"{name} is a model of type {settings['model_type']!r}. Only TOD-BERT's can be exported.")
    has_mlm_head = settings.get("architectures") == [TodBertForPreTraining.__name__]
    loader = TodBertForPreTraining if has_mlm_head else AutoModel
    model, tokenizer = loader.from_pretrained(name, dtype=torch.float32), TodBertTokenizer.from_pretrained(name)
    if (tokenizer.usr_token_id, tokenizer.sys_token_id) != (model.config.usr_token_id, model.config.sys_token_id):
        raise UsageError(f"{name} lacks the tokenizer that its model was made with. Save that tokenizer there.")
    tokenizer.max_dialogue_length = model.config.window
    return model, tokenizer
