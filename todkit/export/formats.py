"""Write a checkpoint in another library's format."""

import logging
import os
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path

import torch
from transformers import AutoModel

from ..configuration.hub import locate
from ..configuration.staging import staged
from ..dialogue import Dialogue, Json
from ..errors import UsageError
from ..inference.onnx_export import is_onnx_export, onnx_pipeline
from ..modeling_tod.backbones.checkpoints import read_config
from ..modeling_tod.backbones.conversion import is_todbert
from ..modeling_tod.pretraining import TodBertForPreTraining
from ..modeling_tod.todbert import TodBertPreTrainedModel
from ..tokenization.todbert import TodBertTokenizer
from .agreement import MAX_DIALOGUES, agreement, stand_in_dialogues
from .bundles import add_endpoint_handler, add_server
from .check import Exported
from .onnx_graph import write_onnx
from .stock import write_sentence_transformer, write_stock

logger = logging.getLogger(__name__)

_WRITERS: dict[str, Callable[..., Exported]] = {
    "transformers": write_stock,
    "sentence-transformers": write_sentence_transformer,
}
_ADDITIONS: dict[str, Callable[[Path], None] | None] = {
    "onnx": None,
    "app": add_server,
    "endpoint": add_endpoint_handler,
}


def export_model(
    model: str | os.PathLike[str],
    output_dir: str | os.PathLike[str],
    format: str,
    int8: bool = False,
    eval_data: Iterable[Dialogue] | None = None,
) -> dict[str, Json]:
    """Export a TOD-BERT checkpoint, and check the result against it. A failed export leaves nothing behind.

    Args:
        model: A checkpoint's folder, or its name on the Hub.
        output_dir: A new or empty folder.
        format: `"transformers"`, `"sentence-transformers"` or `"onnx"`. `"app"` is ONNX with a server, and
            `"endpoint"` is ONNX with a handler for an Inference Endpoint.
        int8: For ONNX, quantize the encoder's weights.
        eval_data: For ONNX, texts or dialogues on which to compare the answers. The first 1,000 are used.

    Returns:
        `output_dir`, `format`, `int8`, the largest relative `difference` that the check saw, and what was `dropped`.
        For ONNX, `agreement` has the percentage of turns on which each head answers as the checkpoint's does.
    """
    if format not in (formats := [*_WRITERS, *_ADDITIONS]):
        raise UsageError(f"There is no format {format!r}. Choose one of: {', '.join(formats)}.")
    if isinstance(eval_data, str | os.PathLike) or (eval_data is not None and format in _WRITERS):
        raise UsageError("eval_data is for ONNX, and is a list of texts or dialogues, as from todkit.load_dialogues.")
    if int8 and format in _WRITERS:
        raise UsageError(
            f"int8 weights exist only in ONNX, not in {format}. Choose the onnx format, or leave int8 out."
        )
    if (target := Path(output_dir).expanduser()).exists() and (not target.is_dir() or any(target.iterdir())):
        raise UsageError(f"{target} exists and is not an empty folder. Choose a new one; an export overwrites nothing.")
    report: dict[str, Json] = {}
    with staged(target.resolve(), "config.json") as folder, torch.no_grad():
        checkpoint, tokenizer = _load(locate(os.path.expanduser(model)))
        if format in _WRITERS:
            exported = _WRITERS[format](checkpoint, tokenizer, folder)
        else:
            if add := _ADDITIONS[format]:
                add(folder)
            exported, ours = write_onnx(checkpoint, tokenizer, folder, int8), checkpoint.predictor(tokenizer)
            dialogues = stand_in_dialogues(ours) if eval_data is None else list(islice(eval_data, MAX_DIALOGUES))
            report["agreement"] = agreement(ours, onnx_pipeline(folder).predictor, dialogues)
    if exported.dropped:
        logger.warning("The %s format has no place for %s.", format, " or ".join(exported.dropped))
    return {"output_dir": os.fspath(output_dir), "format": format, "int8": int8, **exported._asdict(), **report}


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
