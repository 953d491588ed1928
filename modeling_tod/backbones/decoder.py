"""Run a stock causal decoder's own layers on packed tokens, with our function as their attention."""

import zlib
from collections.abc import Callable
from functools import partial

from torch import Tensor, nn
from transformers import AttentionInterface, AutoConfig, AutoModel, GPT2Config, PreTrainedConfig

from ...configuration.persona import PersonaSparseConfig
from ...errors import UsageError
from ..kernels.dropout import Dropout

# A layer's number, its queries, keys and values as [tokens, heads, d], and its dropout rate -> [tokens, heads, d]
Attend = Callable[[int, Tensor, Tensor, Tensor, float], Tensor]
Keys = dict[int, tuple[Tensor, Tensor]]  # each layer's keys and values, [tokens, key heads, d]

GPT2_FIELDS = (
    *("n_positions", "n_embd", "n_layer", "n_head", "n_inner", "activation_function"),
    *("resid_pdrop", "embd_pdrop", "attn_pdrop", "layer_norm_epsilon", "initializer_range"),
)
# A checkpoint's remote code registers its own function, so the name depends on the module's.
ATTENTION_NAME = f"todkit_{zlib.crc32(__name__.encode())}"


def _attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: None,  # the library builds none for a function that it does not know
    *,
    attend: Attend,
    dropout: float = 0.0,
    scaling: float | None = None,
    **more: object,
) -> tuple[Tensor, None]:
    """Implement `AttentionInterface` for one packed row."""
    if more.get("softcap") is not None or more.get("s_aux") is not None:
        raise UsageError("its attention caps its scores or has learnt sinks")
    query, key, value = query[0].transpose(0, 1), key[0].transpose(0, 1), value[0].transpose(0, 1)
    if scaling is not None and scaling != (usual := query.shape[2] ** -0.5):
        query = query * (scaling / usual)
    return attend(module.layer_idx, query, key, value, dropout)[None], None  # type: ignore[arg-type]


AttentionInterface.register(ATTENTION_NAME, _attention)


def _stock_config(config: PersonaSparseConfig) -> PreTrainedConfig:
    if config.backbone_settings is None:
        fields = {name: getattr(config, name) for name in GPT2_FIELDS}
        # The same function as GPT-2's gelu_new, in one kernel.
        fields["activation_function"] = config.activation_function.replace("gelu_new", "gelu_pytorch_tanh")
        return GPT2Config(**fields, vocab_size=config.vocab_size, bos_token_id=None, eos_token_id=None)
    stock = AutoConfig.for_model(**config.backbone_settings)
    stock.vocab_size, stock.hidden_size, stock.attention_dropout = config.vocab_size, config.n_embd, config.attn_pdrop
    return stock


def _record_keys(keys: Keys, layer: int, query: Tensor, key: Tensor, value: Tensor, rate: float) -> Tensor:
    keys[layer] = key, value
    return query


class Decoder:
    """Wraps a stock decoder. It is not an `nn.Module`: its owner holds the submodules, under their stock names."""

    def __init__(self, config: PersonaSparseConfig, owner: nn.Module) -> None:
        self.stock = AutoModel.from_config(_stock_config(config), attn_implementation=ATTENTION_NAME)
        for module in self.stock.modules():
            if type(module) is nn.Dropout:
                module.__class__ = Dropout
        for registry in ("_modules", "_parameters", "_buffers", "_non_persistent_buffers_set"):
            setattr(owner, registry, getattr(self.stock, registry))

    @property
    def layers(self) -> nn.ModuleList:
        return next(module for module in self.stock.modules() if isinstance(module, nn.ModuleList))

    def __call__(self, embedded: Tensor, positions: Tensor, attend: Attend) -> Tensor:
        """Return the final states for [tokens, hidden] embeddings."""
        inputs = {"inputs_embeds": embedded[None], "position_ids": positions[None]}
        flags = {"use_cache": False, "output_attentions": False, "output_hidden_states": False}
        return self.stock(**inputs, **flags, attend=attend)[0][0]

    def project_keys(self, states: Tensor, positions: Tensor) -> Keys:
        """Return each layer's keys and values, with these states as its input."""
        states = states[None]
        keys: Keys = {}
        rotary = getattr(self.stock, "rotary_emb", None)
        options = {"position_embeddings": rotary(states, positions[None])} if rotary else {}
        for layer in self.layers:
            names = ("ln_1", "attn") if hasattr(layer, "ln_1") else ("input_layernorm", "self_attn")
            norm, attention = map(layer.get_submodule, names)
            attention(norm(states), attention_mask=None, attend=partial(_record_keys, keys), **options)
        return keys
