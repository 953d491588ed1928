"""From a stock causal language model's checkpoint to PersonaSparse's config fields and weights."""

import torch
from torch import Tensor
from transformers import (
    CONFIG_MAPPING,
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_MASKED_LM_MAPPING,
    AutoModelForCausalLM,
    PreTrainedModel,
)

from ...dialogue import Json
from ...errors import UsageError
from .checkpoints import Options, Settings, backbone_settings, read_model
from .decoder import GPT2_FIELDS

_INSTEAD = "PersonaSparse starts from a causal language model such as gpt2, or a Llama-style one."


def read_decoder(name: str, settings: Settings, hub: Options) -> PreTrainedModel:
    kind = str(settings["model_type"])
    config_class = CONFIG_MAPPING[kind] if kind in CONFIG_MAPPING else None  # noqa: SIM401  (`get` finds no lazy entry)
    if (
        config_class not in MODEL_FOR_CAUSAL_LM_MAPPING
        or config_class in MODEL_FOR_MASKED_LM_MAPPING
        or not MODEL_FOR_CAUSAL_LM_MAPPING[config_class].is_backend_compatible()
    ):
        raise UsageError(f"{name} is a model of type {kind!r}. {_INSTEAD}")
    if settings.get("scale_attn_by_inverse_layer_idx") or not settings.get("scale_attn_weights", True):
        raise UsageError(f"{name} scales attention in a way of its own. The backbone must be a plain GPT-2.")
    return read_model(AutoModelForCausalLM, name, lambda _: False, trust_remote_code=False, **hub)[0]


def decoder_fields(stock: PreTrainedModel) -> dict[str, Json]:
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


def decoder_weights(stock: PreTrainedModel) -> dict[str, Tensor]:
    layers = {f"transformer.{name}": each for name, each in stock.base_model.state_dict().items()}
    return layers | {"lm_head.weight": stock.get_output_embeddings().weight}


@torch.no_grad()
def check_same_logits(name: str, model: PreTrainedModel, stock: PreTrainedModel) -> None:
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
        raise UsageError(f"{name}, of type {stock.config.model_type!r}, cannot be routed: {problem}. {_INSTEAD}")
