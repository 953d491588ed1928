"""The one stack that is PersonaSparse's encoder and its decoder. Parameters keep GPT-2's names."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, scaled_dot_product_attention
from transformers import Cache
from transformers.activations import ACT2FN
from transformers.modeling_layers import GradientCheckpointingLayer
from transformers.pytorch_utils import Conv1D
from transformers.utils import ModelOutput

from ..configuration.persona import PersonaSparseConfig
from ..errors import UsageError
from .kernels.attention import looped_attention, runs_of
from .kernels.device import takes_device_path
from .kernels.dropout import Dropout
from .kernels.packing import gather, spread, stack_padded
from .kernels.routes import HIDDEN, Route, attention
from .losses.persona import joint_routing, separate_routing
from .persona_layout import PersonaLayout, plan_encoder, tensors_among

Alpha = float | Sequence[float] | Tensor


@dataclass
class PersonaSparseEncoderOutput(ModelOutput):
    """Everything that the decoder reads. Tensors are batch-first, so `generate` can repeat them for beams."""

    last_hidden_state: Tensor  # E_C, [contexts, length, hidden]
    # Keys and values of a context, then of its replies' personas: [contexts, layers, 2, heads, keys, d]
    memory: Tensor = None  # type: ignore[assignment]
    memory_personas: Tensor = None  # type: ignore[assignment]  # [contexts, persona keys]: each one's persona, or -1
    reply_contexts: Tensor | None = None  # [replies], as are the rest. None where reply i answers context i
    context_lengths: Tensor = None  # type: ignore[assignment]  # how many tokens of its context each reply sees
    reply_personas: Tensor = None  # type: ignore[assignment]
    has_persona: Tensor = None  # type: ignore[assignment]
    alpha: Tensor = None  # type: ignore[assignment]  # given or predicted, and 0 without a persona
    alpha_logits: Tensor = None  # type: ignore[assignment]  # the predictor's output

    def for_replies(self, replies: slice) -> "PersonaSparseEncoderOutput":
        """These replies, each with its own copy of its context, as `generate` needs them."""
        rows = replies if self.reply_contexts is None else self.reply_contexts[replies]
        of_contexts = ("last_hidden_state", "memory", "memory_personas")
        parts = {name: value for name, value in self.items() if name != "reply_contexts"}
        return type(self)(**{name: value[rows if name in of_contexts else replies] for name, value in parts.items()})


def alpha_per_reply(alpha: Alpha, has_persona: Tensor) -> Tensor:
    """A number, or one number for each reply, as a checked [replies] tensor that is 0 where there is no persona."""
    if isinstance(alpha, float | int) and 0 <= alpha <= 1:
        return has_persona * float(alpha)
    values = torch.as_tensor(alpha, dtype=torch.float32, device=has_persona.device).flatten()
    if len(values) not in (1, len(has_persona)) or not ((values >= 0) & (values <= 1)).all():
        raise UsageError(f"alpha must be between 0 and 1: one number, or {len(has_persona)} of them. Got {alpha}.")
    return values * has_persona


def _earlier(grid: Tensor) -> Tensor:
    """[rows, 1, width, width]: a cell sees those of its own sequence up to itself. Padding comes last in a row."""
    return (grid[:, None, :, None] == grid[:, None, None, :]).tril()


class Block(GradientCheckpointingLayer):
    def __init__(self, config: PersonaSparseConfig) -> None:
        super().__init__()
        width, inner = config.n_embd, config.n_inner or 4 * config.n_embd
        self.ln_1 = nn.LayerNorm(width, eps=config.layer_norm_epsilon)
        self.attn = nn.ModuleDict({"c_attn": Conv1D(3 * width, width), "c_proj": Conv1D(width, width)})
        self.ln_2 = nn.LayerNorm(width, eps=config.layer_norm_epsilon)
        self.mlp = nn.ModuleDict({"c_fc": Conv1D(inner, width), "c_proj": Conv1D(width, inner)})
        # The same function as GPT-2's gelu_new, in one kernel.
        self.activation = ACT2FN[config.activation_function.replace("gelu_new", "gelu_pytorch_tanh")]
        self.dropout = Dropout(config.resid_pdrop)
        self.heads = config.n_head

    def project(self, hidden: Tensor) -> Tensor:
        """[tokens, hidden] -> queries, keys and values, [tokens, 3, heads, d]"""
        return self.attn["c_attn"](self.ln_1(hidden)).unflatten(1, (3, self.heads, -1))

    def forward(self, hidden: Tensor, attend: Callable[..., Tensor], *reads: Tensor) -> tuple[Tensor, Tensor]:
        """The next states, and this layer's projections. `attend` maps those and `reads` to [tokens, heads, d].

        Reentrant checkpointing gives gradients only to arguments, so `attend` itself must hold no tensor that has one.
        """
        projected = self.project(hidden)
        hidden = hidden + self.dropout(self.attn["c_proj"](attend(projected, *reads).flatten(1)))
        hidden = hidden + self.dropout(self.mlp["c_proj"](self.activation(self.mlp["c_fc"](self.ln_2(hidden)))))
        return hidden, projected


class PersonaSparseStack(nn.Module):
    """Calling it encodes. `decode` runs the same blocks with attention routing. Dense layers see real tokens only."""

    main_input_name = "input_ids"

    def __init__(self, config: PersonaSparseConfig) -> None:
        super().__init__()
        self.config = config
        self.wte = nn.Embedding(config.vocab_size, config.n_embd)
        self.wpe = nn.Embedding(config.n_positions, config.n_embd)
        self.attributes = nn.Embedding(config.attribute_vocab_size, config.n_embd)
        self.drop = Dropout(config.embd_pdrop)
        self.attention_dropout = Dropout(config.attn_pdrop)
        self.h: Sequence[Block] = nn.ModuleList(Block(config) for _ in range(config.n_layer))  # type: ignore[assignment]
        self.ln_f = nn.LayerNorm(config.n_embd, eps=config.layer_norm_epsilon)
        self.predictor = nn.Linear(config.n_embd, 1)

    def embed(self, ids: Tensor, places: Tensor, positions: Tensor) -> Tensor:
        # Words are looked up in the padded shape, from which hooks such as NEFTune's read the length.
        return gather(self.wte(ids).flatten(0, 1), places) + self.wpe(positions)

    def read(self, embedded: Tensor, layout: PersonaLayout) -> tuple[Tensor, list[Tensor]]:
        """Run packed sequences through the blocks, causally. Gives the final states and each layer's projections."""
        rate, cells, grid = self.attention_dropout.rate, layout["cells"], layout["grid"]

        def at_once(visible: Tensor, projected: Tensor) -> Tensor:
            query, key, value = spread(projected, cells, grid.shape).permute(2, 0, 3, 1, 4).unbind()
            mixed = scaled_dot_product_attention(query, key, value, visible, rate)
            return gather(mixed.transpose(1, 2).flatten(0, 1), cells)

        def one_by_one(projected: Tensor) -> Tensor:
            (query, key, value), lengths = projected.unbind(1), [each for each in layout["lengths"].tolist() if each]
            return looped_attention(query, key, value, runs_of(lengths, lengths), rate, causal=True)

        attend = partial(at_once, _earlier(grid)) if takes_device_path(embedded.device) else one_by_one
        hidden, projections = self.drop(embedded), []
        for block in self.h:
            hidden, projected = block(hidden, attend)
            projections.append(projected)
        return self.ln_f(hidden), projections

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        *,
        alpha: Alpha | None = None,
        layout: PersonaLayout | None = None,
        **kwargs: object,  # under any other name, `generate` would hold the personas back
    ) -> PersonaSparseEncoderOutput:
        """Encode contexts and personas in one pass, and set α. The arguments are those of the model's `forward`."""
        config, inputs = self.config, tensors_among(kwargs | {"input_ids": input_ids, "attention_mask": attention_mask})
        if layout is None or "memory_tokens" not in layout:
            layout = plan_encoder(config, inputs)
        ids = stack_padded(input_ids, inputs.get("persona_input_ids", input_ids[:1, :0]))
        embedded, places = self.embed(ids, layout["places"], layout["positions"]), layout["context_places"]
        if config.attribute_embeddings and "attribute_ids" in inputs and "attribute_weights" in inputs:
            weights = gather(inputs["attribute_weights"].flatten(0, 1), places).to(embedded.dtype)[:, :, None]
            attributes = (self.attributes(gather(inputs["attribute_ids"].flatten(0, 1), places)) * weights).sum(1)
            embedded = embedded + pad(attributes, (0, 0, 0, embedded.shape[0] - places.shape[0]))
        states, projections = self.read(embedded, layout)
        if config.routing == "separate":
            projections = [block.project(states) for block in self.h]
        tokens, seen, has_persona = layout["memory_tokens"], layout["context_lengths"], layout["has_persona"]

        # The predictor is linear, so its value on a prefix's mean is the mean of its values on the tokens.
        running = gather(self.predictor(states)[:, 0].float(), tokens).cumsum(1)
        alpha_logits = running[layout["reply_contexts"], (seen - 1).clamp(min=0)] / seen.clamp(min=1)
        alpha = config.fixed_alpha if alpha is None else alpha
        return PersonaSparseEncoderOutput(
            last_hidden_state=spread(states[: places.shape[0]], places, input_ids.shape),
            memory=torch.stack([gather(each[:, 1:], tokens).movedim(1, 3) for each in projections], 1),
            memory_personas=layout["memory_personas"],
            reply_contexts=inputs.get("reply_contexts"),
            context_lengths=seen,
            reply_personas=layout["reply_personas"],
            has_persona=has_persona,
            alpha=alpha_logits.sigmoid() * has_persona if alpha is None else alpha_per_reply(alpha, has_persona),
            alpha_logits=alpha_logits,
        )

    def decode(
        self,
        ids: Tensor,
        layout: PersonaLayout,
        encoded: PersonaSparseEncoderOutput,
        alpha: Tensor,
        cache: Cache | None,
    ) -> Tensor:
        """Final states of the replies' real tokens, [tokens, hidden]. `cache` holds the replies' own earlier keys."""
        config, rate = self.config, self.attention_dropout.rate
        grid, owners = layout["reply_grid"], encoded.memory_personas[:, None, None]
        cells, replies = layout["reply_cells"], grid[:, None, :, None]
        widths = [encoded.memory.shape[4] - owners.shape[3], owners.shape[3]]
        visible = (
            owners == encoded.reply_personas[replies],
            torch.arange(widths[0], device=grid.device) < encoded.context_lengths[replies],
            pad(_earlier(grid), (0 if cache is None else cache.get_seq_length(), 0), value=True),
        )
        biases = [torch.where(each, 0.0, HIDDEN).to(encoded.memory.dtype) for each in visible]

        def attend(layer: int, projected: Tensor, memory: Tensor, alpha: Tensor) -> Tensor:
            query, *own = spread(projected, cells, grid.shape).permute(2, 0, 3, 1, 4).unbind()
            context, persona = [part.unbind(1) for part in memory.split(widths, 3)]
            sources = persona, context, own if cache is None else cache.update(*own, layer)
            routes = [Route(keys, values, bias) for (keys, values), bias in zip(sources, biases, strict=True)]
            if config.routing == "separate":
                mixed = separate_routing(query, routes, alpha, rate)
            elif config.n_layer - layer <= math.ceil(config.persona_layer_share * config.n_layer):
                mixed = joint_routing(query, routes, alpha, rate, config.persona_gain)
            else:
                mixed = attention(query, routes[1:], rate)
            return gather(mixed.transpose(1, 2).flatten(0, 1), cells)

        hidden = self.drop(self.embed(ids, layout["reply_places"], layout["reply_positions"]))
        for layer, (block, memory) in enumerate(zip(self.h, encoded.memory.unbind(1), strict=True)):
            hidden, _ = block(hidden, partial(attend, layer), memory, gather(alpha, replies))
        return self.ln_f(hidden)
