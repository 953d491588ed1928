"""Convert a stock encoder's checkpoint to TOD-BERT's config and weights."""

from collections.abc import Mapping
from typing import TypeVar

import torch
from torch import Tensor, nn
from transformers import MODEL_FOR_MASKED_LM_MAPPING, AutoConfig, PreTrainedConfig, PreTrainedModel
from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

from ...configuration.checks import own_fields
from ...configuration.todbert import TodBertConfig
from ...dialogue import Json
from ...errors import UsageError
from ...tokenization.todbert import TodBertTokenizer
from ..heads.masked_lm import MLM_HEAD_PREFIX
from .checkpoints import Options, Settings, backbone_settings, read_model
from .encoder import BERT_SHAPED, FIELD_ALIASES

_DISTILBERT_NAMES = {
    "transformer.": "encoder.",
    "q_lin": "self.query",
    "k_lin": "self.key",
    "v_lin": "self.value",
    "out_lin": "output.dense",
    "sa_layer_norm": "attention.output.LayerNorm",
    "ffn.lin1": "intermediate.dense",
    "ffn.lin2": "output.dense",
    "output_layer_norm": "output.LayerNorm",
}
Config = TypeVar("Config", bound=TodBertConfig)


def is_todbert(settings: Settings) -> bool:
    return str(settings["model_type"]).startswith(TodBertConfig.model_type)


def read_stock(name: str, settings: Settings, hub: Options) -> tuple[PreTrainedModel, set[str]]:
    """Load a stock encoder with its MLM head. Also return the names of the head's missing weights."""
    kind = settings["model_type"]
    config = AutoConfig.for_model(**settings) if kind in MODEL_FOR_MASKED_LM_MAPPING_NAMES else PreTrainedConfig()
    if not config.model_type or config.is_encoder_decoder or settings.get("is_decoder"):
        raise UsageError(
            f"{name} is a model of type {kind!r}, which is not a text encoder that transformers holds. Choose one such "
            "as sentence-transformers/all-MiniLM-L6-v2, FacebookAI/roberta-base or FacebookAI/xlm-roberta-base."
        )
    if settings.get("position_embedding_type", "absolute") != "absolute" and kind in BERT_SHAPED:
        raise UsageError(f"{name} has relative positions, which transformers' {kind} does not compute.")
    model_class = MODEL_FOR_MASKED_LM_MAPPING[type(config)]
    prefix = f"{model_class.base_model_prefix}."
    return read_model(model_class, name, dict(hub, config=config), lambda key: not key.startswith(prefix))


def encoder_fields(stock: PreTrainedConfig, first_position: int) -> dict[str, Json]:
    """Return TOD-BERT's config fields for a stock encoder. DistilBERT is converted to BERT."""
    fields = {
        ours: getattr(stock, name)
        for ours, others in FIELD_ALIASES.items()
        for name in (*others, ours)
        if hasattr(stock, name)
    }
    if stock.model_type not in ("bert", "distilbert"):
        fields["backbone_settings"] = backbone_settings(stock)
    return fields | {"max_position_embeddings": getattr(stock, "max_position_embeddings", 512) - first_position}


def head_names(stock: PreTrainedModel) -> dict[str, str]:
    """Map a stock MLM head's weight names to ours. Return none unless it is dense, activation, norm and decoder."""
    words, decoder = stock.get_input_embeddings(), stock.get_output_embeddings()
    encoder = set(stock.base_model.modules())
    parts = {name: module for name, module in stock.named_modules() if module not in encoder}
    dense = [name for name, part in parts.items() if isinstance(part, nn.Linear) and part is not decoder]
    norms = [name for name, part in parts.items() if isinstance(part, nn.LayerNorm)]
    decoders = [name for name, part in parts.items() if part is decoder]
    if not len(dense) == len(norms) == len(decoders) == 1 or decoder.weight.shape != words.weight.shape:
        return {}
    ours = {dense[0]: "transform.dense", norms[0]: "transform.LayerNorm", decoders[0]: "decoder"}
    names = {f"{part}.{key}": f"{own}.{key}" for part, own in ours.items() for key, _ in parts[part].named_parameters()}
    # Most heads hold the decoder's bias under a second name.
    loose = (f"{name}.bias" for name, part in parts.items() if "bias" in dict(part.named_parameters(recurse=False)))
    return {theirs: MLM_HEAD_PREFIX + own for theirs, own in (dict.fromkeys(loose, "bias") | names).items()}


def stock_weights(stock: PreTrainedModel, missing: set[str]) -> dict[str, Tensor]:
    """Return the weights that the checkpoint held, under our names."""
    weights, held = stock.base_model.state_dict(), stock.state_dict()
    if stock.config.model_type == "distilbert":
        for old, new in _DISTILBERT_NAMES.items():
            weights = {key.replace(old, new): value for key, value in weights.items()}
        weights["embeddings.token_type_embeddings.weight"] = torch.zeros(2, stock.config.hidden_size)
    head = {ours: held[theirs] for theirs, ours in head_names(stock).items() if theirs not in missing}
    return {f"bert.{key}": value for key, value in weights.items()} | head


def convert_config(
    config_class: type[Config], settings: Settings, tokenizer: TodBertTokenizer, overrides: Options
) -> Config:
    """Build a config from the backbone's settings, then the tokenizer's ids, then the overrides."""
    # A task's own fields pass only to the same task. So does the window: pre-training may use a very short one.
    own = set(own_fields(config_class))
    if settings.get("model_type") != config_class.model_type:
        own = set(own_fields(TodBertConfig)) - {"max_context_length"}
    inherited = {key: value for key, value in settings.items() if key in own - {"format_version"}}
    ids = {f"{kind}_token_id": getattr(tokenizer, f"{kind}_token_id") for kind in ("pad", "bos", "eos", "usr", "sys")}
    config = config_class(**inherited | ids | dict(overrides))
    config.vocab_size = max(config.vocab_size, len(tokenizer))
    return config


def complete_weights(
    weights: Mapping[str, Tensor], embedding: str, config: TodBertConfig, tokenizer: TodBertTokenizer, is_ours: bool
) -> dict[str, Tensor]:
    """Add what the backbone lacks: rows for new tokens in the weight named `embedding`, and perhaps an MLM head."""
    known, width = weights[embedding].shape
    decoder, decoder_bias, tied_bias = (MLM_HEAD_PREFIX + name for name in ("decoder.weight", "decoder.bias", "bias"))
    # A new head passes the states straight to the embeddings, so that it starts near the prior.
    transform = {"dense.weight": torch.eye(width, config.hidden_size), "LayerNorm.weight": torch.ones(width)}
    transform |= {"dense.bias": torch.zeros(width), "LayerNorm.bias": torch.zeros(width)}
    whole = {f"{MLM_HEAD_PREFIX}transform.{name}": each for name, each in transform.items()}
    whole |= {decoder: weights[embedding], tied_bias: weights.get(decoder_bias, torch.zeros(known)), **weights}
    # In a table padded past the tokenizer, markers that we added fall on rows that were never trained.
    is_padded = not is_ours and known > len(tokenizer) and tokenizer.sys_token.isupper()
    trained = max(min(tokenizer.sys_token_id, tokenizer.usr_token_id), tokenizer.vocab_size) if is_padded else known
    for key in (embedding, decoder):
        whole[key] = _grow_embedding(whole[key][:trained], config.vocab_size, tokenizer)
    # A tied checkpoint keeps the output bias under either name; an untied one uses the decoder's.
    bias = whole[tied_bias] if config.tie_word_embeddings else whole.get(decoder_bias, whole[tied_bias])
    bias = torch.cat([bias, bias.min().expand(config.vocab_size - known)])
    return whole | {tied_bias: bias, decoder_bias: bias}


def _grow_embedding(table: Tensor, size: int, tokenizer: TodBertTokenizer) -> Tensor:
    """Add rows for new tokens. A marker starts halfway between [SEP] and the word that it stands for."""
    known = len(table)
    noise = torch.randn(size - known, table.shape[1], generator=torch.Generator().manual_seed(0)) * table.std() / 10
    grown = torch.cat([table, table.mean(0) + noise])
    for marker, word in ((tokenizer.usr_token_id, "user"), (tokenizer.sys_token_id, "system")):
        if marker >= known:
            meaning = grown[tokenizer.encode_texts([word])[0]].mean(0)
            grown[marker] = (table[tokenizer.sep_token_id] + meaning) / 2 + noise[marker - known]
    return grown
