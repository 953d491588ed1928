"""Run a stock encoder's own layers on a layout."""

from __future__ import annotations

import zlib
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from transformers import MODEL_MAPPING, AttentionInterface, AttentionMaskInterface, AutoModel, PreTrainedModel
from transformers.masking_utils import eager_mask
from transformers.modeling_outputs import BaseModelOutput

from ...configuration.todbert import TodBertConfig
from ..kernels.attention import Run, looped_attention, runs_of
from ..kernels.device import takes_device_path
from ..kernels.dropout import Dropout
from ..layout import Layout
from .stock_config import stock_config

if TYPE_CHECKING:
    from .turn_cache import TurnCache

# Encoders that are embeddings followed by BERT's layers, which we can call one by one.
BERT_SHAPED = ("bert", "camembert", "electra", "roberta", "xlm-roberta")
# Code that came with a checkpoint registers its own function, under its own name.
_ATTENTION = f"todkit_{zlib.crc32(__name__.encode())}"


class _EndToEnd(NamedTuple):
    """Takes a mask's place for sequences that lie end to end in one row."""

    runs: list[Run]
    asking: Tensor | None = None  # the only tokens whose results are needed
    cache: TurnCache | None = None


def _attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | _EndToEnd | None,
    dropout: float = 0.0,
    scaling: float | None = None,
    output_attentions: bool | None = False,
    **_: object,
) -> tuple[Tensor, Tensor | None]:
    """The library's attention interface: [rows, heads, width, d] -> [rows, width, heads, d], and perhaps weights."""
    if isinstance(mask, _EndToEnd):
        query, key, value = (each.squeeze(0).transpose(0, 1) for each in (query, key, value))
        if mask.cache:
            key, value = mask.cache.extend(key), mask.cache.extend(value)
        if mask.asking is None:
            return looped_attention(query, key, value, mask.runs, dropout)[None], None
        mixed = looped_attention(query.index_select(0, mask.asking), key, value, mask.runs, dropout)
        return torch.zeros_like(query).index_copy_(0, mask.asking, mixed)[None], None
    if not output_attentions:
        return scaled_dot_product_attention(query, key, value, mask, dropout, scale=scaling).transpose(1, 2), None
    weights = (query @ key.mT * (scaling or query.shape[-1] ** -0.5) + (0 if mask is None else mask)).softmax(-1)
    return (nn.functional.dropout(weights, dropout) @ value).transpose(1, 2), weights


AttentionInterface.register(_ATTENTION, _attention)
AttentionMaskInterface.register(_ATTENTION, eager_mask)


def first_position(stock: PreTrainedModel) -> int:
    """RoBERTa and its kin number their tokens from after the padding id."""
    padding = getattr(getattr(stock, "embeddings", None), "padding_idx", None)
    return 0 if padding is None or isinstance(stock.embeddings, nn.Embedding) else padding + 1


class Inputs(NamedTuple):
    """A padded batch, as stock encoders take it."""

    tokens: Tensor  # ids or word vectors
    token_type_ids: Tensor | None = None
    position_ids: Tensor | None = None


class Backbone:
    """A stock encoder. It is no `nn.Module`: the model that owns it holds its parts, under their stock names."""

    def __init__(self, config: TodBertConfig, owner: nn.Module) -> None:
        settings = stock_config(config)
        own_attention = MODEL_MAPPING[type(settings)].is_backend_compatible()
        self.stock = AutoModel.from_config(settings, attn_implementation=_ATTENTION if own_attention else None)
        if hasattr(self.stock, "pooler"):
            del self.stock.pooler
            self.stock.pooler = None
        for module in self.stock.modules():
            if type(module) is nn.Dropout:
                module.__class__ = Dropout
        self.kind, self.first_position = settings.model_type, first_position(self.stock)
        self.share_parts(owner)

    def share_parts(self, owner: nn.Module) -> None:
        """With one registry for both, whatever replaces a part of the owner, such as an adapter, does so here too."""
        for registry in ("_modules", "_parameters", "_buffers", "_non_persistent_buffers_set"):
            setattr(owner, registry, getattr(self.stock, registry))

    def token_states(
        self, config: TodBertConfig, inputs: Inputs, layout: Layout, cache: TurnCache | None = None
    ) -> Tensor:
        """[tokens, hidden]. Where the layout says which tokens are read, the others may be zero."""
        if self.kind not in BERT_SHAPED:
            return self.on_grid(config, inputs, layout).last_hidden_state.flatten(0, 1).index_select(0, layout["cells"])
        read, count = layout.get("read"), layout["places"].shape[0]
        if takes_device_path(inputs.tokens.device):
            hidden = self._embed(self._arguments(inputs, layout, layout["grid"][0]))
            mask = self._mask(_visible(layout))
            states = self._through_layers(
                hidden, mask, mask, layout["cells"] if read is None else layout["cells"][read]
            )
        elif cache:
            new = cache.reuse(inputs.tokens.flatten()[layout["places"]], layout)
            hidden = self._embed(self._arguments(inputs, layout, new[None]))
            runs = runs_of(_in_each_row(new, layout), layout["lengths"].tolist(), layout["seen"][new])
            spans = _EndToEnd(runs, None, cache)
            return cache.finish(self._through_layers(hidden, spans, spans, None))
        else:
            hidden = self._embed(self._arguments(inputs, layout, torch.arange(count)[None]))
            lengths = layout["lengths"].tolist()
            spans = last = _EndToEnd(runs_of(lengths, lengths, layout["seen"]))
            if read is not None:
                last = _EndToEnd(runs_of(_in_each_row(read, layout), lengths, layout["seen"][read]), read)
            states = self._through_layers(hidden, spans, last, read)
        return states if read is None else states.new_zeros(count, states.shape[1]).index_copy_(0, read, states)

    def on_grid(self, config: TodBertConfig, inputs: Inputs, layout: Layout, **wanted: bool) -> BaseModelOutput:
        """The stock model's outputs for the layout's grid."""
        arguments = self._arguments(inputs, layout, layout["grid"][0])
        if not config.packed and inputs.position_ids is None:
            del arguments["position_ids"]
        if config.packed or config.turn_causal:
            return self.masked(arguments, _visible(layout), **wanted)
        return self.stock(**arguments, attention_mask=(layout["grid"][1] > 0).long(), return_dict=True, **wanted)

    def masked(self, arguments: dict[str, Tensor], visible: Tensor, **wanted: bool) -> BaseModelOutput:
        """The stock model's outputs when each token sees those that `visible` [rows, width, width] marks."""
        stock = self.stock
        if self.kind.startswith("deberta"):  # its embeddings take no square mask
            options = {"output_hidden_states": False} | wanted
            return stock.encoder(stock.embeddings(**arguments), visible, return_dict=True, **options)
        mask: Tensor | dict[str, Tensor] = self._mask(visible)
        if "sliding_attention" in (getattr(stock.config, "layer_types", None) or ()):
            columns = torch.arange(visible.shape[2], device=visible.device)
            near = (columns[:, None] - columns).abs() <= stock.config.sliding_window
            mask = {"full_attention": self._mask(visible), "sliding_attention": self._mask(visible & near)}
        return stock(**arguments, attention_mask=mask, return_dict=True, **wanted)

    def _arguments(self, inputs: Inputs, layout: Layout, tokens: Tensor) -> dict[str, Tensor]:
        """The stock arguments for [rows, width] of the layout's tokens."""
        places, shape = layout["places"][tokens], inputs.tokens.shape[:2]
        name = "inputs_embeds" if inputs.tokens.is_floating_point() else "input_ids"
        arguments = {name: inputs.tokens.flatten(0, 1)[places]}
        arguments["position_ids"] = layout["positions"][tokens] + self.first_position
        for name, given in (("token_type_ids", inputs.token_type_ids), ("position_ids", inputs.position_ids)):
            if given is not None:
                arguments[name] = given.expand(shape).flatten()[places]
        return arguments

    def _mask(self, visible: Tensor) -> Tensor:
        """What attention adds to its scores, already in the type that every layer would cast it to."""
        dtype, device = self.stock.get_input_embeddings().weight.dtype, visible.device.type
        if device != "meta" and torch.is_autocast_enabled(device):
            dtype = torch.get_autocast_dtype(device)
        return torch.where(visible, 0.0, torch.finfo(dtype).min / 2 if dtype.itemsize < 8 else -1e30).to(dtype)[:, None]

    def _embed(self, arguments: dict[str, Tensor]) -> Tensor:
        hidden = self.stock.embeddings(**arguments)
        return self.stock.embeddings_project(hidden) if hasattr(self.stock, "embeddings_project") else hidden

    def _through_layers(
        self, hidden: Tensor, mask: Tensor | _EndToEnd, last_mask: Tensor | _EndToEnd, read: Tensor | None
    ) -> Tensor:
        """[rows, width, hidden] -> the last states of the cells in `read`, or of all."""
        *layers, last = self.stock.encoder.layer
        for layer in layers:
            hidden = layer(hidden, mask)
        if read is None:
            return last(hidden, mask).flatten(0, 1)
        # Every token serves as a key, and only those that are read go on through the layer.
        attended, hidden = (
            each.flatten(0, 1).index_select(0, read) for each in (last.attention.self(hidden, last_mask)[0], hidden)
        )
        return last.feed_forward_chunk(last.attention.output(attended, hidden))


def _in_each_row(tokens: Tensor, layout: Layout) -> list[int]:
    """How many of these tokens, which are in order, each of the batch's rows has."""
    return torch.searchsorted(tokens, layout["lengths"].cumsum(0)).diff(prepend=tokens.new_zeros(1)).tolist()


def _visible(layout: Layout) -> Tensor:
    """[rows, queries, keys]: the key is of the query's sequence, and of its exchange or an earlier one."""
    _, sequence, seen = layout["grid"].unbind()
    return (sequence[:, :, None] == sequence[:, None]) & (seen[:, :, None] >= seen[:, None])
