"""`from_backbone`: start a PersonaSparse model from a stock causal language model or from another checkpoint."""

import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, GenerationConfig, PreTrainedModel
from transformers.models.auto import CONFIG_MAPPING, MODEL_FOR_CAUSAL_LM_MAPPING, MODEL_FOR_MASKED_LM_MAPPING

from ...configuration.checks import split_options
from ...configuration.migrations import migrate_config
from ...configuration.persona import PersonaSparseConfig
from ...dialogue import Json
from ...errors import UsageError
from ...tokenization.persona import PersonaSparseTokenizer
from ..lora_difference import decoder_weights
from .checkpoints import (
    Options,
    Settings,
    backbone_settings,
    check_new_head,
    check_same_vocabulary,
    read_config,
    read_model,
)
from .decoder import GPT2_FIELDS

_ADVICE = "PersonaSparse starts from a causal language model such as gpt2, or a Llama-style one."


def start_from_decoder(
    cls: type[PreTrainedModel], name: str, tokenizer: PersonaSparseTokenizer, replace_head: bool, options: Options
) -> PreTrainedModel:
    hub, overrides = split_options(options, PersonaSparseConfig, fixed=("n_head", "n_layer", "backbone_settings"))
    saved = migrate_config(read_config(name, (), **hub))
    stock = None if saved["model_type"] == PersonaSparseConfig.model_type else _read_decoder(name, saved, hub)
    check_same_vocabulary(name, saved, tokenizer)
    if (dtype := overrides.pop("dtype", None)) == "auto":
        dtype = saved.get("dtype") or saved.get("torch_dtype")
    own = PersonaSparseConfig.__annotations__.keys() - {"is_encoder_decoder", "pretrained_init", "stage"}
    settings = _decoder_fields(stock) if stock else {key: saved[key] for key in own & saved.keys()}
    model = cls.from_scratch(tokenizer, **settings | overrides)
    model.name_or_path = model.config.name_or_path = name
    if stock is None:
        if saved.get("predictor", "mean") != model.config.predictor and saved.get("stage") != "lm":
            check_new_head(name, "predictor of α", ["predictor"], replace_head)
        model.generation_config = GenerationConfig.from_pretrained(name, **hub)
        model.fit_tokenizer(tokenizer)
    if model.config.pretrained_init:
        weights = decoder_weights(stock) if stock else read_model(cls, name, hub)[0].state_dict()
        _copy_weights(model, weights, tokenizer)
        if stock and model.config.backbone_settings:
            _check_same_logits(name, model, stock)
    model.config.dtype = getattr(torch, dtype) if isinstance(dtype, str) else dtype
    for weight in model.parameters():  # `to` would also round the table of rotary frequencies
        weight.data = weight.data.to(model.config.dtype)
    return model


@torch.no_grad()
def _copy_weights(model: PreTrainedModel, weights: dict[str, Tensor], tokenizer: PersonaSparseTokenizer) -> None:
    """Copy a backbone's weights. The separator starts as a line break, the model's own way to end a turn."""
    line_break = tokenizer.encode_texts(["\n"])[0] or [tokenizer.get_vocab().get("[SEP]", 0)]
    for key, target in model.state_dict().items():
        source = weights.get(key, target)
        is_embedding = key in (model.embedding_weight_name, "lm_head.weight")
        grows = (is_embedding or key == "transformer.attributes.weight") and len(source) <= len(target)
        if source.shape != (target[: len(source)] if grows else target).shape:
            raise UsageError(f"The config does not fit {model.name_or_path} at {key}. A shape cannot be changed.")
        target[: len(source)] = source
        if is_embedding:
            target[len(source) :] = source.mean(0)
            if tokenizer.eos_token_id >= len(source):
                target[tokenizer.eos_token_id] = source[line_break[-1]]


def _read_decoder(name: str, settings: Settings, hub: Options) -> PreTrainedModel:
    kind = str(settings["model_type"])
    config_class = CONFIG_MAPPING[kind] if kind in CONFIG_MAPPING else None  # noqa: SIM401  (`get` finds no lazy entry)
    if (
        config_class not in MODEL_FOR_CAUSAL_LM_MAPPING
        or config_class in MODEL_FOR_MASKED_LM_MAPPING
        or not MODEL_FOR_CAUSAL_LM_MAPPING[config_class].is_backend_compatible()
    ):
        raise UsageError(f"{name} is a model of type {kind!r}. {_ADVICE}")
    if settings.get("scale_attn_by_inverse_layer_idx") or not settings.get("scale_attn_weights", True):
        raise UsageError(f"{name} scales attention in a way of its own. The backbone must be a plain GPT-2.")
    return read_model(AutoModelForCausalLM, name, dict(hub, trust_remote_code=False))[0]


def _decoder_fields(stock: PreTrainedModel) -> dict[str, Json]:
    config = stock.config
    fields = {"vocab_size": config.vocab_size, "tie_word_embeddings": config.tie_word_embeddings}
    if config.model_type == "gpt2":
        return fields | {name: getattr(config, name) for name in GPT2_FIELDS}
    return fields | {
        "backbone_settings": backbone_settings(config),
        # Within a sliding window every token sees all before it, as our attention has it.
        "n_positions": min(config.max_position_embeddings, getattr(config, "sliding_window", None) or 10**9),
        "n_embd": config.hidden_size,
        "n_layer": config.num_hidden_layers,
        "n_head": config.num_attention_heads,
        "attn_pdrop": getattr(config, "attention_dropout", 0.0),
    }


@torch.no_grad()
def _check_same_logits(name: str, model: PreTrainedModel, stock: PreTrainedModel) -> None:
    """Refuse a decoder that does more than our layout can give it, such as mixing tokens outside its attention."""
    ids, problem = torch.arange(3, 15).view(2, 6), None
    expected = stock(ids).logits
    try:
        model(ids, decoder_input_ids=ids)
        if (model(ids).logits[..., : expected.shape[2]] - expected).abs().max() > 1e-3 * expected.std():
            problem = "its logits differ from the stock model's"
    except (UsageError, TypeError, AttributeError, RuntimeError) as error:
        problem = str(error)
    if problem:
        raise UsageError(f"{name}, of type {stock.config.model_type!r}, cannot be routed: {problem}. {_ADVICE}")
