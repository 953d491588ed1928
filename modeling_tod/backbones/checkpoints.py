"""Read the checkpoints that a model starts from."""

import logging
from collections.abc import Callable, Mapping
from pathlib import Path

import torch
from transformers import PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase
from transformers.utils.logging import get_verbosity, set_verbosity, set_verbosity_error

from ...configuration.hub import locate
from ...dialogue import Json
from ...errors import UsageError

_SPARE_ROWS = 1024  # an embedding table may be padded to a round size
_FILE_METADATA = ("architectures", "auto_map", "dtype", "transformers_version", "id2label", "label2id")

logger = logging.getLogger(__name__)

Options = Mapping[str, object]  # keyword arguments that are passed on to the library
Settings = Mapping[str, Json]  # a config.json


def check_same_vocabulary(name: str, settings: Settings, tokenizer: PreTrainedTokenizerBase) -> None:
    """Refuse a tokenizer whose vocabulary cannot be the backbone's."""
    known = settings.get("vocab_size")
    if isinstance(known, int) and (tokenizer.vocab_size > known or len(tokenizer) < known - _SPARE_ROWS):
        raise UsageError(
            f"The tokenizer has {tokenizer.vocab_size} words and {name} {known}. Load both from the same checkpoint."
        )


def read_config(name: str, accepted: tuple[str, ...] = (), **hub: object) -> dict[str, Json]:
    """Read a checkpoint's config.json. If `accepted` lists model types, refuse any other."""
    settings, _ = PreTrainedConfig.get_config_dict(locate(name), **hub)
    if not settings and any(Path(name).glob("checkpoint-*")):
        raise UsageError(
            f"{name} holds only checkpoint-* folders. Name one, resume the run, or end it with trainer.save_model()."
        )
    if not settings:
        raise UsageError(f"{name} has no config.json. Give a model's name on the Hub, or a folder that holds one.")
    # Early checkpoints name only their class, such as BertForMaskedLM.
    architecture = str((settings.get("architectures") or [""])[0]).lower()
    early = (kind for kind in ("bert", "distilbert", "roberta", "gpt2") if architecture.startswith(kind))
    if (kind := settings.setdefault("model_type", next(early, "unknown"))) not in accepted and accepted:
        raise UsageError(f"{name} is a model of type {kind!r}. Expected one of: {', '.join(accepted)}.")
    return settings


def backbone_settings(stock: PreTrainedConfig) -> dict[str, Json]:
    """Return the fields of a stock config that describe its architecture."""
    return {name: value for name, value in stock.to_diff_dict().items() if name not in _FILE_METADATA}


def read_model(
    model_class: type[PreTrainedModel], name: str, options: Options, is_optional: Callable[[str], bool] | None = None
) -> tuple[PreTrainedModel, set[str]]:
    """Load a checkpoint in float32. Also return the names of its missing weights, which must be optional."""
    verbosity = get_verbosity()
    set_verbosity_error()  # hides the load report, as missing weights are checked below
    try:
        model, report = model_class.from_pretrained(name, dtype=torch.float32, output_loading_info=True, **options)
    finally:
        set_verbosity(verbosity)
    if lacking := sorted(key for key in report["missing_keys"] if not (is_optional and is_optional(key))):
        raise UsageError(f"{name} lacks {len(lacking)} weights that its config calls for, such as {lacking[0]}.")
    return model, set(report["missing_keys"])


def check_new_head(name: str, head: str, fields: list[str], replace_head: bool) -> None:
    """Refuse to drop a checkpoint's trained head over these changed fields, unless the caller allows it."""
    cause = f"{name} was trained with another value of {' and '.join(fields)}"
    if not replace_head:
        raise UsageError(
            f"{cause}, so its {head} would be lost. To keep it, call from_backbone without that field or a recipe's "
            "config. To start a new one, pass replace_head=True."
        )
    logger.info("%s, so its %s starts anew.", cause, head)
