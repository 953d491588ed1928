"""TOD-BERT's encoder. It takes and returns padded batches like stock BERT. Inside, only real tokens are computed."""

from __future__ import annotations

import os
from collections import OrderedDict
from collections.abc import Mapping
from copy import copy
from pkgutil import resolve_name
from typing import TYPE_CHECKING, ClassVar, Self, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad
from transformers import PreTrainedModel
from transformers.modeling_outputs import BaseModelOutputWithPooling
from transformers.utils import can_return_tuple

from ..configuration.hub import locate
from ..configuration.shipping import ShipsCode
from ..configuration.todbert import TodBertConfig
from ..errors import UsageError
from ..inference.backend import Cache
from ..inference.predictor import Model, Predictor
from ..inference.processors.base import Processor
from ..inference.processors.embedding import EmbeddingProcessor
from .backbones.encoder import Backbone, Inputs
from .backend import TorchBackend, to_device
from .layout import Layout, mean_pool, plan, pool, unpack

if TYPE_CHECKING:
    from ..tokenization.todbert import TodBertTokenizer
    from .backbones.turn_cache import TurnCache

Batch = Mapping[str, Tensor]
PlannedBatch = dict[str, Tensor | Layout]


class TodBertPreTrainedModel(ShipsCode, PreTrainedModel, Model):
    config_class = TodBertConfig
    base_model_prefix = "bert"
    _supports_sdpa = True

    @property
    def supports_gradient_checkpointing(self) -> bool:
        return self.base_model.backbone.stock.supports_gradient_checkpointing

    @classmethod
    def from_pretrained(
        cls, pretrained_model_name_or_path: str | os.PathLike[str] | None, *args: object, **kwargs: object
    ) -> Self:
        name = pretrained_model_name_or_path and locate(pretrained_model_name_or_path)
        return super().from_pretrained(name, *args, **kwargs)

    @classmethod
    def from_backbone(cls, name: str | os.PathLike[str], tokenizer: TodBertTokenizer, **options: object) -> Self:
        """Start from a stock encoder or a TOD-BERT checkpoint, adding marker embeddings where it has none.

        Args:
            name: A name on the Hub, a folder, or `"todkit:starter"`.
            tokenizer: The checkpoint's `TodBertTokenizer`.
            options: Config fields, `dtype`, and download options such as `revision` and `token`. With
                `replace_head=True` the fields may start a new head in place of the checkpoint's trained one.
        """
        # Resolved by name, so that checkpoints do not ship the conversion code.
        start = resolve_name("todkit.modeling_tod.backbones.starting:start_from_backbone")
        return start(cls, name, tokenizer, bool(options.pop("replace_head", False)), options)

    @property
    def processors(self) -> Mapping[str, Processor]:
        return {"embedding": EmbeddingProcessor(self.config)}

    def predictor(self, tokenizer: TodBertTokenizer) -> Predictor:
        return Predictor(self.processors, tokenizer.turn_encoder, TorchBackend(self))

    def run_tasks(self, batches: Mapping[str, Batch], cache: Cache | None) -> Mapping[str, Batch]:
        """Return each task's outputs for its batch, which is on the CPU."""
        vectors = self.base_model.embed(**to_device(batches["embedding"], self.device)).float()
        return {"embedding": {"context_vectors": normalize(vectors) if self.config.similarity == "cosine" else vectors}}

    def output_flags(self, output_hidden_states: bool | None, output_attentions: bool | None) -> dict[str, bool]:
        """Return those of the two flags that are on. One that is None is taken from the config."""
        options = {"output_hidden_states": output_hidden_states, "output_attentions": output_attentions}
        return {name: True for name, on in options.items() if (getattr(self.config, name) if on is None else on)}

    def planned(self, batch: Batch) -> PlannedBatch:
        """Add a `layout` to the batch: the indices that `forward` needs, computed ahead so that a GPU need not wait.

        A collator calls this last. Plan a batch again if its ids, masks or labels change.
        """
        return {**batch, "layout": self.plan_layout(batch)}

    def plan_layout(self, batch: Batch) -> Layout:
        masks = (batch.get(name) for name in ("attention_mask", "turn_mask", "read_mask"))
        return plan(self.config, batch["input_ids"], *masks)


def select_input(input_ids: Tensor | None, inputs_embeds: Tensor | None) -> Tensor:
    if len(given := [each for each in (input_ids, inputs_embeds) if each is not None]) != 1:
        raise UsageError("Give exactly one of input_ids and inputs_embeds.")
    return given[0]


class DenseLayers(nn.Sequential):
    """The layers after a sentence encoder's pooling. A narrower output is zero-padded, which changes no similarity."""

    def __init__(self, config: TodBertConfig) -> None:
        super().__init__()
        width = config.hidden_size
        for layer in config.dense_layers or ():
            linear = nn.Linear(width, width := cast(int, layer["out_features"]), bool(layer["bias"]))
            self.append(nn.Sequential(OrderedDict(linear=linear, activation=getattr(nn, str(layer["activation"]))())))
        self.zeros = config.hidden_size - width

    def forward(self, input: Tensor) -> Tensor:
        return pad(super().forward(input), (0, self.zeros))


class TodBertModel(TodBertPreTrainedModel):
    """The encoder with no head. `pooler_output` is the dialogue's vector, as `config.pooling` defines it."""

    auto_classes: ClassVar = {"AutoModel": "TodBertModel"}
    _keys_to_ignore_on_load_unexpected: ClassVar = [r"^cls\.", r"pooler\."]

    def __init__(self, config: TodBertConfig, add_pooling_layer: bool = False) -> None:
        """`add_pooling_layer` is accepted for code written against stock BERT, and has no effect."""
        super().__init__(config)
        config.check()  # `from_pretrained` sets its keyword arguments after the config's own check
        self.backbone = Backbone(config, self)
        self._no_split_modules = self.backbone.stock._no_split_modules | {type(self.layers[0]).__name__}
        if config.dense_layers:
            self.dense_layers = DenseLayers(config)
        self.post_init()

    def _replicate_for_data_parallel(self) -> Self:
        """Also replicate the backbone. `nn.DataParallel` copies only modules, and the backbone is not one."""
        replica = super()._replicate_for_data_parallel()
        replica.backbone = copy(self.backbone)
        replica.backbone.stock = self.backbone.stock._replicate_for_data_parallel()
        replica.backbone.share_modules(replica)
        return replica

    def _init_weights(self, module: nn.Module) -> None:
        self.backbone.stock._init_weights(self.backbone.stock if module is self else module)

    def train(self, mode: bool = True) -> Self:
        self.backbone.stock.training = mode
        return super().train(mode)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.backbone.stock.get_input_embeddings()

    def set_input_embeddings(self, value: nn.Embedding) -> None:
        self.backbone.stock.set_input_embeddings(value)

    @property
    def embedding_weight_name(self) -> str:
        """The name of the input embedding's weight in the state dict."""
        return next(f"{name}.weight" for name, each in self.named_modules() if each is self.get_input_embeddings())

    @property
    def layers(self) -> nn.ModuleList:
        return next(module for module in self.modules() if isinstance(module, nn.ModuleList))

    def project(self, states: Tensor, layout: Layout) -> Layout:
        """Return the layout with the answers' vectors, if dense layers follow the pooling."""
        if not self.config.dense_layers:
            return layout
        return layout | {"projected": self.dense_layers(mean_pool(states, layout))}

    def encode(
        self, inputs: Inputs, layout: Layout, cache: Cache | None = None, **flags: bool
    ) -> tuple[Tensor, dict[str, tuple[Tensor, ...]]]:
        """Return [tokens, hidden] final states, and the hidden states and attentions that `flags` ask for.

        Those need a layout that was planned `as_padded`.
        """
        if cache and (not self.config.turn_causal or inputs.tokens.ndim != 2 or flags):
            raise UsageError("A cache needs turn_causal and input_ids, and keeps no inner states.")
        self.backbone.stock.training = self.training
        if not flags:
            return self.backbone.encode_tokens(self.config, inputs, layout, cast("TurnCache | None", cache)), {}
        outputs, real = self.backbone.forward_grid(self.config, inputs, layout, **flags), layout["grid"][1] > 0
        masks = {"hidden_states": real[..., None], "attentions": real[:, None, :, None]}
        inner = {name: tuple(each * masks[name] for each in outputs[name]) for name in masks if outputs.get(name)}
        return outputs.last_hidden_state[real], inner

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        position_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        output_hidden_states: bool | None = None,
        output_attentions: bool | None = None,
        read_mask: Tensor | None = None,
        turn_mask: Tensor | None = None,
        cache: Cache | None = None,
        layout: Layout | None = None,
    ) -> BaseModelOutputWithPooling:
        """Encode a padded batch. States at padding are zero.

        Args:
            read_mask: [batch, length]. The last layer computes only the marked positions and those that pooling
                reads, and `last_hidden_state` is [marked, hidden].
            turn_mask: [batch, length], 1 at the markers of turns. `pooler_output` has a vector for each, row by row. A
                row with no mark has one for its last turn.
            cache: For turn-causal attention. Exchanges that it holds are not encoded again.
            layout: From `planned`.
        """
        tokens = select_input(input_ids, inputs_embeds)
        flags = self.output_flags(output_hidden_states, output_attentions)
        if layout is None or flags:
            layout = plan(self.config, tokens, attention_mask, turn_mask, read_mask, as_padded=bool(flags))
        states, inner = self.encode(Inputs(tokens, token_type_ids, position_ids), layout, cache, **flags)
        requested = layout.get("requested_tokens")
        last = unpack(states, layout, tokens.shape) if requested is None else states[requested]
        return BaseModelOutputWithPooling(last, pool(states, self.project(states, layout)), **inner)

    def embed(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        turn_mask: Tensor | None = None,
        layout: Layout | None = None,
    ) -> Tensor:
        """Return only the `pooler_output`, which skips most of the last layer."""
        options = {"read_mask": torch.zeros_like(input_ids), "turn_mask": turn_mask, "layout": layout}
        return self(input_ids, attention_mask, **options, return_dict=True).pooler_output
