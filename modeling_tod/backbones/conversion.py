"""Turn a BERT or DistilBERT checkpoint into TOD-BERT's config and weights."""

from typing import Any

import torch
from torch import Tensor

from ...configuration.checks import own_fields
from ...configuration.todbert import TodBertConfig
from ...errors import UsageError

TODBERT_TYPES = ("todbert", "todbert_intent", "todbert_dst", "todbert_acts", "todbert_response")
HEAD = "cls.predictions."
HEAD_PREFIXES = (HEAD, "vocab_")
_WORDS = "bert.embeddings.word_embeddings.weight"
_DISTILBERT_FIELDS = {
    "dim": "hidden_size",
    "n_layers": "num_hidden_layers",
    "n_heads": "num_attention_heads",
    "hidden_dim": "intermediate_size",
    "activation": "hidden_act",
    "dropout": "hidden_dropout_prob",
    "attention_dropout": "attention_probs_dropout_prob",
}
_DISTILBERT_WEIGHTS = {
    "distilbert.transformer.": "bert.encoder.",
    "distilbert.": "bert.",
    "q_lin": "self.query",
    "k_lin": "self.key",
    "v_lin": "self.value",
    "out_lin": "output.dense",
    "sa_layer_norm": "attention.output.LayerNorm",
    "ffn.lin1": "intermediate.dense",
    "ffn.lin2": "output.dense",
    "output_layer_norm": "output.LayerNorm",
    "vocab_transform": f"{HEAD}transform.dense",
    "vocab_layer_norm": f"{HEAD}transform.LayerNorm",
    "vocab_projector.bias": f"{HEAD}bias",
    "vocab_projector": f"{HEAD}decoder",
}


def convert_config(
    name: str, settings: dict[str, Any], tokenizer: Any, overrides: dict[str, Any], config_class: Any = TodBertConfig
) -> Any:
    """The backbone's settings, with the tokenizer's ids if there is one, and then the overrides."""
    if settings.get("position_embedding_type", "absolute") != "absolute" or settings.get("is_decoder"):
        raise UsageError(f"{name} is a BERT decoder or has relative positions. The backbone must be a plain encoder.")
    if settings["model_type"] == "distilbert":
        settings = {_DISTILBERT_FIELDS.get(key, key): value for key, value in settings.items()}
    # A task's own fields pass only to the same task. So does the window: pre-training may use a very short one.
    own = set(own_fields(config_class))
    if settings["model_type"] != config_class.model_type:
        own = set(own_fields(TodBertConfig)) - {"max_context_length"}
    inherited = {key: value for key, value in settings.items() if key in own}
    if tokenizer is not None:
        inherited |= {
            "vocab_size": max(len(tokenizer), inherited.get("vocab_size", 0)),
            "pad_token_id": tokenizer.pad_token_id,
            "usr_token_id": tokenizer.usr_token_id,
            "sys_token_id": tokenizer.sys_token_id,
        }
    return config_class(**inherited | overrides, name_or_path=name)


def convert_weights(
    weights: dict[str, Tensor], config: TodBertConfig, tokenizer: Any, is_ours: bool
) -> dict[str, Tensor]:
    """Rename the weights, and add those that the backbone lacks: rows for new tokens, and perhaps a head."""
    for old, new in _DISTILBERT_WEIGHTS.items():
        weights = {key.replace(old, new): value for key, value in weights.items()}
    width, known = config.hidden_size, len(weights[_WORDS])
    defaults = {
        "bert.embeddings.token_type_embeddings.weight": torch.zeros(config.type_vocab_size, width),
        # A head that passes states straight to the word vectors, softly enough to start near the prior.
        f"{HEAD}transform.dense.weight": torch.eye(width),
        f"{HEAD}transform.dense.bias": torch.zeros(width),
        f"{HEAD}transform.LayerNorm.weight": torch.ones(width),
        f"{HEAD}transform.LayerNorm.bias": torch.zeros(width),
        f"{HEAD}decoder.weight": weights[_WORDS],
        f"{HEAD}bias": torch.zeros(known),
    }
    weights = defaults | weights
    # In a table padded past the tokenizer, markers that we added fall on rows that were never trained.
    is_padded = not is_ours and known > len(tokenizer) and tokenizer.sys_token.isupper()
    trained = max(min(tokenizer.sys_token_id, tokenizer.usr_token_id), tokenizer.vocab_size) if is_padded else known
    for key in (_WORDS, f"{HEAD}decoder.weight"):
        weights[key] = _grow(weights[key][:trained], config.vocab_size, tokenizer)
    # A tied checkpoint keeps the output bias under either name; an untied one uses the decoder's.
    bias = weights[f"{HEAD}bias"]
    if not config.tie_word_embeddings:
        bias = weights.get(f"{HEAD}decoder.bias", bias)
    bias = torch.cat([bias, bias.min().expand(config.vocab_size - known)])
    return weights | {f"{HEAD}bias": bias, f"{HEAD}decoder.bias": bias}


def _grow(table: Tensor, size: int, tokenizer: Any) -> Tensor:
    """Add rows for new tokens. A marker starts halfway between [SEP] and the word that it stands for."""
    known = len(table)
    noise = torch.randn(size - known, table.shape[1], generator=torch.Generator().manual_seed(0)) * table.std() / 10
    grown = torch.cat([table, table.mean(0) + noise])
    for marker, word in ((tokenizer.usr_token_id, "user"), (tokenizer.sys_token_id, "system")):
        if marker >= known:
            meaning = grown[tokenizer.encode_texts([word])[0]].mean(0)
            grown[marker] = (table[tokenizer.sep_token_id] + meaning) / 2 + noise[marker - known]
    return grown
