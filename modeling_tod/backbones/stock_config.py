"""TOD-BERT's config as the config of its stock backbone, and back."""

from collections.abc import Mapping

from transformers import AutoConfig, PreTrainedConfig

from ...configuration.todbert import TodBertConfig
from ...dialogue import Json

# Our fields have BERT's names. These are what other encoders call them.
_OTHER_NAMES = {
    "hidden_size": ("dim",),
    "num_hidden_layers": ("n_layers",),
    "num_attention_heads": ("n_heads",),
    "intermediate_size": ("hidden_dim",),
    "hidden_act": ("activation", "hidden_activation"),
    "hidden_dropout_prob": ("dropout", "mlp_dropout", "embedding_dropout"),
    "attention_probs_dropout_prob": ("attention_dropout",),
    "layer_norm_eps": ("norm_eps",),
    "vocab_size": (),
    "type_vocab_size": (),
    "initializer_range": (),
    "tie_word_embeddings": (),
    "pad_token_id": (),
}
ABOUT_THE_FILE = ("architectures", "auto_map", "dtype", "transformers_version", "id2label", "label2id")


def stock_config(config: TodBertConfig) -> PreTrainedConfig:
    bert = {"model_type": "bert", "max_position_embeddings": config.max_position_embeddings}
    stock = AutoConfig.for_model(**config.backbone_settings or bert)
    for ours, others in _OTHER_NAMES.items():
        for name in (ours, *others):
            if hasattr(stock, name):
                setattr(stock, name, getattr(config, ours))
    return stock


def our_fields(stock: PreTrainedConfig, first_position: int) -> Mapping[str, Json]:
    """The fields that describe this backbone. DistilBERT is BERT under other names, and becomes it."""
    fields = {
        ours: getattr(stock, name)
        for ours, others in _OTHER_NAMES.items()
        for name in (*others, ours)
        if hasattr(stock, name)
    }
    if stock.model_type not in ("bert", "distilbert"):
        saved = stock.to_diff_dict()
        fields["backbone_settings"] = {name: value for name, value in saved.items() if name not in ABOUT_THE_FILE}
    return fields | {"max_position_embeddings": getattr(stock, "max_position_embeddings", 512) - first_position}
