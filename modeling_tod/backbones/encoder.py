"""Run a stock encoder's own layers on a layout."""

from __future__ import annotations

import zlib
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from transformers import (
    MODEL_MAPPING,
    AttentionInterface,
    AttentionMaskInterface,
    AutoConfig,
    AutoModel,
    PreTrainedConfig,
    PreTrainedModel,
)
from transformers.masking_utils import eager_mask
from transformers.modeling_outputs import BaseModelOutput

from ...configuration.todbert import TodBertConfig
from ..kernels.attention import Run, group_runs, looped_attention
from ..kernels.block_attention import Block, block_attention, plan_blocks
from ..kernels.device import takes_device_path
from ..kernels.dropout import Dropout
from ..layout import Layout

if TYPE_CHECKING:
    from transformers.models.bert.modeling_bert import BertLayer

    from .turn_cache import TurnCache

# Encoders made of embeddings and BERT's layers, which can be called one by one.
BERT_SHAPED = ("bert", "camembert", "electra", "roberta", "xlm-roberta")
# Our fields have BERT's names. These are what other encoders call them.
FIELD_ALIASES = {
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
# A checkpoint's remote code registers its own function, so the name depends on the module's.
ATTENTION_NAME = f"todkit_{zlib.crc32(__name__.encode())}"


class _PackedMask(NamedTuple):
    """Passed as the attention mask for packed sequences."""

    runs: list[Run]
    queries: Tensor | None = None  # the only tokens whose outputs are needed
    cache: TurnCache | None = None
    blocks: list[Block] | None = None  # under mixed precision

    def attend(self, query: Tensor, key: Tensor, value: Tensor, dropout: float) -> Tensor:
        if self.blocks and not dropout:
            return block_attention(query, key, value, self.blocks)
        return looped_attention(query, key, value, self.runs, dropout)


def _attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | _PackedMask | None,
    dropout: float = 0.0,
    scaling: float | None = None,
    output_attentions: bool | None = False,
    **_: object,
) -> tuple[Tensor, Tensor | None]:
    """Implement `AttentionInterface`: [rows, heads, width, d] -> [rows, width, heads, d], and optional weights."""
    if isinstance(mask, _PackedMask):
        query, key, value = (each.squeeze(0).transpose(0, 1) for each in (query, key, value))
        if mask.cache:
            key, value = mask.cache.extend(key), mask.cache.extend(value)
        if mask.queries is None:
            return mask.attend(query, key, value, dropout)[None], None
        mixed = mask.attend(query.index_select(0, mask.queries), key, value, dropout)
        return torch.zeros_like(query).index_copy_(0, mask.queries, mixed)[None], None
    if not output_attentions:
        return scaled_dot_product_attention(query, key, value, mask, dropout, scale=scaling).transpose(1, 2), None
    weights = (query @ key.mT * (scaling or query.shape[-1] ** -0.5) + (0 if mask is None else mask)).softmax(-1)
    return (nn.functional.dropout(weights, dropout) @ value).transpose(1, 2), weights


AttentionInterface.register(ATTENTION_NAME, _attention)
AttentionMaskInterface.register(ATTENTION_NAME, eager_mask)


def stock_config(config: TodBertConfig) -> PreTrainedConfig:
    """Build the config of a TOD-BERT model's stock backbone."""
    bert = {"model_type": "bert", "max_position_embeddings": config.max_position_embeddings}
    stock = AutoConfig.for_model(**config.backbone_settings or bert)
    for ours, others in FIELD_ALIASES.items():
        for name in (ours, *others):
            if hasattr(stock, name):
                setattr(stock, name, getattr(config, ours))
    return stock


def first_position(stock: PreTrainedModel) -> int:
    """Return the first position id. RoBERTa-style encoders start after the padding id."""
    padding = getattr(getattr(stock, "embeddings", None), "padding_idx", None)
    return 0 if padding is None or isinstance(stock.embeddings, nn.Embedding) else padding + 1


class Inputs(NamedTuple):
    """A padded batch, as stock encoders take it."""

    tokens: Tensor  # input_ids or inputs_embeds
    token_type_ids: Tensor | None = None
    position_ids: Tensor | None = None


class Backbone:
    """Wraps a stock encoder. It is not an `nn.Module`: its owner holds the submodules, under their stock names."""

    def __init__(self, config: TodBertConfig, owner: nn.Module) -> None:
        settings = stock_config(config)
        own_attention = MODEL_MAPPING[type(settings)].is_backend_compatible()
        self.stock = AutoModel.from_config(settings, attn_implementation=ATTENTION_NAME if own_attention else None)
        if hasattr(self.stock, "pooler"):
            del self.stock.pooler
            self.stock.pooler = None
        for module in self.stock.modules():
            if type(module) is nn.Dropout:
                module.__class__ = Dropout
        self.kind, self.first_position = settings.model_type, first_position(self.stock)
        self.share_modules(owner)

    def share_modules(self, owner: nn.Module) -> None:
        """Share the module registries, so that replacing a submodule of the owner, as an adapter does, applies here."""
        for registry in ("_modules", "_parameters", "_buffers", "_non_persistent_buffers_set"):
            setattr(owner, registry, getattr(self.stock, registry))

    def encode_tokens(
        self, config: TodBertConfig, inputs: Inputs, layout: Layout, cache: TurnCache | None = None
    ) -> Tensor:
        """Return [tokens, hidden] final states. If the layout has `output_tokens`, the others may be zero."""
        if self.kind not in BERT_SHAPED:
            return self.forward_grid(config, inputs, layout)[0].flatten(0, 1).index_select(0, layout["cells"])
        outputs, count = layout.get("output_tokens"), layout["indices"].shape[0]
        if takes_device_path(inputs.tokens.device):
            hidden = self._embed(self._gather_inputs(inputs, layout, layout["grid"][0]))
            mask = self._additive_mask(_visibility(layout))
            cells = layout["cells"] if outputs is None else layout["cells"][outputs]
            states = self._run_layers(hidden, mask, mask, cells)
        elif cache:
            new = cache.reuse(inputs.tokens.flatten()[layout["indices"]], layout)
            hidden = self._embed(self._gather_inputs(inputs, layout, new[None]))
            runs = group_runs(_count_per_row(new, layout), layout["lengths"].tolist(), layout["key_counts"][new])
            packed = _PackedMask(runs, None, cache)
            return cache.finish(self._run_layers(hidden, packed, packed, None))
        else:
            hidden = self._embed(self._gather_inputs(inputs, layout, torch.arange(count)[None]))
            packed = _packed_mask(layout)
            last = packed if outputs is None else _packed_mask(layout, outputs)
            states = self._run_layers(hidden, packed, last, outputs)
        return states if outputs is None else states.new_zeros(count, states.shape[1]).index_copy_(0, outputs, states)

    def forward_grid(
        self, config: TodBertConfig, inputs: Inputs, layout: Layout, **output_flags: bool
    ) -> BaseModelOutput:
        """Run the stock model on the layout's grid."""
        arguments = self._gather_inputs(inputs, layout, layout["grid"][0])
        if not config.packed and inputs.position_ids is None:
            del arguments["position_ids"]
        if config.packed or config.turn_causal:
            return self.forward_masked(arguments, _visibility(layout), **output_flags)
        return self.stock(**arguments, attention_mask=(layout["grid"][1] > 0).long(), return_dict=True, **output_flags)

    def forward_masked(self, arguments: dict[str, Tensor], visible: Tensor, **output_flags: bool) -> BaseModelOutput:
        """Run the stock model with the boolean attention mask `visible` [rows, width, width]."""
        stock = self.stock
        if self.kind.startswith("deberta"):  # its embeddings take no square mask
            options = {"output_hidden_states": False} | output_flags
            return stock.encoder(stock.embeddings(**arguments), visible, return_dict=True, **options)
        mask: object = self._additive_mask(visible)
        if "sliding_attention" in (getattr(stock.config, "layer_types", None) or ()):
            columns = torch.arange(visible.shape[2], device=visible.device)
            near = (columns[:, None] - columns).abs() <= stock.config.sliding_window
            mask = {"full_attention": mask, "sliding_attention": self._additive_mask(visible & near)}
        return stock(**arguments, attention_mask=mask, return_dict=True, **output_flags)

    def _gather_inputs(self, inputs: Inputs, layout: Layout, tokens: Tensor) -> dict[str, Tensor]:
        """Gather the stock model's arguments for [rows, width] of the layout's tokens."""
        indices, shape = layout["indices"][tokens], inputs.tokens.shape[:2]
        name = "inputs_embeds" if inputs.tokens.is_floating_point() else "input_ids"
        arguments = {name: inputs.tokens.flatten(0, 1)[indices]}
        arguments["position_ids"] = layout["positions"][tokens] + self.first_position
        for name, given in (("token_type_ids", inputs.token_type_ids), ("position_ids", inputs.position_ids)):
            if given is not None:
                arguments[name] = given.expand(shape).flatten()[indices]
        return arguments

    def _additive_mask(self, visible: Tensor) -> Tensor:
        """Build the additive attention mask, in the dtype that every layer would cast it to."""
        dtype, device = self.stock.get_input_embeddings().weight.dtype, visible.device.type
        if device != "meta" and torch.is_autocast_enabled(device):
            dtype = torch.get_autocast_dtype(device)
        return torch.where(visible, 0.0, torch.finfo(dtype).min / 2 if dtype.itemsize < 8 else -1e30).to(dtype)[:, None]

    def _embed(self, arguments: dict[str, Tensor]) -> Tensor:
        hidden = self.stock.embeddings(**arguments)
        return self.stock.embeddings_project(hidden) if hasattr(self.stock, "embeddings_project") else hidden

    def _run_layers(
        self, hidden: Tensor, mask: Tensor | _PackedMask, last_mask: Tensor | _PackedMask, outputs: Tensor | None
    ) -> Tensor:
        """Return the final states of the cells in `outputs`, or of all, from [rows, width, hidden] embeddings."""
        *layers, last = self.stock.encoder.layer
        for layer in layers:
            hidden = _run_layer(layer, hidden, mask)
        if outputs is None:
            return _run_layer(last, hidden, mask).flatten(0, 1)
        # In the last layer every token is a key, and only the outputs go through the feed-forward block.
        attended = last.attention.self(hidden, last_mask)[0].flatten(0, 1).index_select(0, outputs)
        return last.feed_forward_chunk(last.attention.output(attended, hidden.flatten(0, 1).index_select(0, outputs)))


def _run_layer(layer: BertLayer, hidden: Tensor, mask: Tensor | _PackedMask) -> Tensor:
    """For a short text a quarter of a stock layer's time goes to its wrappers, so answers call its parts directly."""
    has_hooks = layer._forward_hooks or layer._forward_pre_hooks or "forward" in vars(layer)
    if has_hooks or layer.training or torch.is_grad_enabled() or not isinstance(mask, _PackedMask):
        return layer(hidden, mask)
    own, joining, inner, output = layer.attention.self, layer.attention.output, layer.intermediate, layer.output
    shape = hidden.shape[1], own.num_attention_heads, -1
    query, key, value = own.query(hidden).view(shape), own.key(hidden).view(shape), own.value(hidden).view(shape)
    if mask.cache:
        key, value = mask.cache.extend(key), mask.cache.extend(value)
    hidden = joining.LayerNorm(joining.dense(mask.attend(query, key, value, 0).flatten(1)[None]) + hidden)
    return output.LayerNorm(output.dense(inner(hidden)) + hidden)


def _packed_mask(layout: Layout, queries: Tensor | None = None) -> _PackedMask:
    """Plan the CPU path's attention for these sorted tokens, or for all."""
    lengths, tokens = layout["lengths"], torch.arange(len(layout["indices"])) if queries is None else queries
    key_counts, blocks = layout["key_counts"][tokens], None
    if torch.is_autocast_enabled("cpu"):
        starts = (lengths.cumsum(0) - lengths).repeat_interleave(lengths)[tokens]
        blocks = plan_blocks(starts, starts + key_counts, torch.get_autocast_dtype("cpu"))
    return _PackedMask(group_runs(_count_per_row(tokens, layout), lengths.tolist(), key_counts), queries, None, blocks)


def _count_per_row(tokens: Tensor, layout: Layout) -> list[int]:
    """Count how many of these sorted tokens each row of the batch has."""
    return torch.searchsorted(tokens, layout["lengths"].cumsum(0)).diff(prepend=tokens.new_zeros(1)).tolist()


def _visibility(layout: Layout) -> Tensor:
    """Return [rows, queries, keys]: whether the key is in the query's sequence, and not in a later exchange."""
    _, sequence, key_counts = layout["grid"].unbind()
    return (sequence[:, :, None] == sequence[:, None]) & (key_counts[:, :, None] >= key_counts[:, None])
