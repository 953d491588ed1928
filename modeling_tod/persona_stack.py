"""The one stack that is PersonaSparse's encoder and its decoder. Parameters keep GPT-2's names."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import ACT2FN
from transformers.modeling_layers import GradientCheckpointingLayer
from transformers.pytorch_utils import Conv1D
from transformers.utils import ModelOutput

from ..configuration.persona import PersonaSparseConfig
from ..errors import UsageError
from .kernels.attention import looped_attention, runs_of
from .kernels.dropout import Dropout
from .kernels.packing import Packing, stack_padded, up_to
from .losses.persona import KeysAndValues, Routes, joint_routing, separate_routing

_NOT_PERSONA = -1


@dataclass
class PersonaSparseEncoderOutput(ModelOutput):
    """Everything that the decoder reads. Tensors are batch-first, so `generate` can repeat them for beams.

    Attributes:
        last_hidden_state: E_C, [contexts, length, hidden].
        memory: Each layer's keys and values of a context, then of its replies' personas,
            [contexts, layers, 2, heads, keys, d].
        memory_personas: [contexts, keys], the persona that each key belongs to, or -1.
        reply_contexts: [replies], each reply's context. None where reply i answers context i.
        context_lengths: [replies], how many tokens of its context each reply sees.
        reply_personas: [replies], each reply's persona.
        has_persona: [replies], false where the persona is empty.
        alpha: [replies], given or predicted, and 0 without a persona.
        alpha_logits: [replies], the predictor's output.
    """

    last_hidden_state: Tensor
    memory: Tensor = None  # type: ignore[assignment]
    memory_personas: Tensor = None  # type: ignore[assignment]
    reply_contexts: Tensor | None = None
    context_lengths: Tensor = None  # type: ignore[assignment]
    reply_personas: Tensor = None  # type: ignore[assignment]
    has_persona: Tensor = None  # type: ignore[assignment]
    alpha: Tensor = None  # type: ignore[assignment]
    alpha_logits: Tensor = None  # type: ignore[assignment]

    def for_replies(self, replies: slice) -> "PersonaSparseEncoderOutput":
        """These replies, each with its own copy of its context, as `generate` needs them."""
        rows = replies if self.reply_contexts is None else self.reply_contexts[replies]
        of_contexts = ("last_hidden_state", "memory", "memory_personas")
        parts = {name: value for name, value in self.items() if name != "reply_contexts"}
        return type(self)(**{name: value[rows if name in of_contexts else replies] for name, value in parts.items()})


def alpha_per_reply(alpha: Any, has_persona: Tensor) -> Tensor:
    """A number, or one number for each reply, as a checked [replies] tensor that is 0 where there is no persona."""
    values = torch.as_tensor(alpha, dtype=torch.float32, device=has_persona.device).flatten()
    if len(values) not in (1, len(has_persona)) or not ((values >= 0) & (values <= 1)).all():
        raise UsageError(
            f"alpha must be between 0 and 1: one number, or one for each of {len(has_persona)}. Got {alpha}."
        )
    return values * has_persona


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

    def forward(self, hidden: Tensor, attend: Callable[[Tensor], Tensor]) -> tuple[Tensor, Tensor]:
        """The next states, and this layer's projections. `attend` maps those to [tokens, heads, d]."""
        projected = self.project(hidden)
        hidden = hidden + self.dropout(self.attn["c_proj"](attend(projected).flatten(1)))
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
        self.h: Any = nn.ModuleList(Block(config) for _ in range(config.n_layer))
        self.ln_f = nn.LayerNorm(config.n_embd, eps=config.layer_norm_epsilon)
        self.predictor = nn.Linear(config.n_embd, 1)

    def embed(self, ids: Tensor, positions: Tensor) -> Tensor:
        if len(positions) and positions.max() >= self.config.n_positions:
            raise UsageError(
                f"The text runs past the model's {self.config.n_positions} positions. `tokenizer.encode_dialogue` cuts "
                f"contexts to fit, and a reply can always have {self.config.windows['max_reply_length']} tokens."
            )
        return self.wte(ids) + self.wpe(positions)

    def read(self, embedded: Tensor, lengths: list[int]) -> tuple[Tensor, list[Tensor]]:
        """Run packed sequences through the blocks, causally. Gives the final states and each layer's projections."""
        lengths, rate = [length for length in lengths if length], self.attention_dropout.rate

        def attend(projected: Tensor) -> Tensor:
            query, key, value = projected.unbind(1)
            return looped_attention(query, key, value, runs_of(lengths, lengths), rate, causal=True)

        hidden, projections = self.drop(embedded), []
        for block in self.h:
            hidden, projected = block(hidden, attend)
            projections.append(projected)
        return self.ln_f(hidden), projections

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        attribute_ids: Tensor | None = None,
        attribute_weights: Tensor | None = None,
        persona_input_ids: Tensor | None = None,
        persona_attention_mask: Tensor | None = None,
        reply_contexts: Tensor | None = None,
        context_lengths: Tensor | None = None,
        reply_personas: Tensor | None = None,
        alpha: Any = None,
        **_: Any,
    ) -> PersonaSparseEncoderOutput:
        """Encode contexts and personas in one pass, and set α. The model's `forward` describes the arguments."""
        config, count, device = self.config, len(input_ids), input_ids.device
        mask = torch.ones_like(input_ids) if attention_mask is None else attention_mask
        if persona_input_ids is None:
            persona_input_ids = input_ids[:1, :0]
        if persona_attention_mask is None:
            persona_attention_mask = torch.ones_like(persona_input_ids)
        rows = torch.arange(count, device=device) if reply_contexts is None else reply_contexts
        if context_lengths is None:
            context_lengths = mask.sum(1)[rows]
        if reply_personas is None:
            if len(persona_input_ids) not in (1, len(rows)):
                raise UsageError(
                    f"Give one persona, or one for each of {len(rows)} replies, not {len(persona_input_ids)}."
                )
            reply_personas = torch.arange(len(persona_input_ids), device=device).expand(len(rows)).contiguous()

        packing = Packing(stack_padded(mask, persona_attention_mask))  # contexts, then personas
        contexts, rank = Packing(mask), packing.rank
        in_context, split = packing.sequence < count, len(contexts.sequence)
        embedded = self.embed(packing.pack(stack_padded(input_ids, persona_input_ids)), rank)
        if config.attribute_embeddings and attribute_ids is not None and attribute_weights is not None:
            weights = contexts.pack(attribute_weights).to(embedded.dtype)[:, :, None]
            embedded[:split] += (self.attributes(contexts.pack(attribute_ids)) * weights).sum(1)
        states, projections = self.read(embedded, packing.lengths)
        if config.routing == "separate":
            projections = [block.project(states) for block in self.h]

        # A context's memory holds its own tokens, and then those of every persona that answers it.
        reads = torch.eye(count, len(packing.lengths), dtype=torch.bool, device=device)
        reads[rows, count + reply_personas] = True
        readable = reads[:, packing.sequence]
        if config.routing == "joint":  # a first token soaks up spare attention, and one softmax needs only one such
            readable &= in_context | (rank > 0)
        members = Packing(readable)
        layout = Packing(up_to(torch.tensor(members.lengths, device=device)))
        keys_and_values = torch.stack([projected[:, 1:] for projected in projections], 1)[members.position]
        owners = (packing.sequence[members.position] - count).clamp(min=_NOT_PERSONA)

        # The predictor is linear, so its value on a prefix's mean is the mean of its values on the tokens.
        running = Packing(up_to(mask.sum(1))).unpack(self.predictor(states[:split])[:, 0].float()).cumsum(1)
        alpha_logits = running[rows, context_lengths - 1] / context_lengths.clamp(min=1)
        has_persona = persona_attention_mask.bool().any(1)[reply_personas]
        alpha = config.fixed_alpha if alpha is None else alpha
        return PersonaSparseEncoderOutput(
            last_hidden_state=contexts.unpack(states[:split]),
            memory=layout.unpack(keys_and_values).movedim(1, 4).contiguous(),
            memory_personas=layout.unpack(owners - _NOT_PERSONA) + _NOT_PERSONA,
            reply_contexts=reply_contexts,
            context_lengths=context_lengths,
            reply_personas=reply_personas,
            has_persona=has_persona,
            alpha=alpha_logits.sigmoid() * has_persona if alpha is None else alpha_per_reply(alpha, has_persona),
            alpha_logits=alpha_logits,
        )

    def decode(
        self, ids: Tensor, replies: Packing, encoded: PersonaSparseEncoderOutput, alpha: Tensor, cache: Any
    ) -> Tensor:
        """Final states of the replies' real tokens, [tokens, hidden].

        For attention, the replies to one context lie end to end as a group, which shares that context's memory.
        """
        config, past = self.config, 0 if cache is None else cache.get_seq_length()
        reply, step = replies.sequence, replies.rank + past
        group = reply if encoded.reply_contexts is None else encoded.reply_contexts[reply]
        if (group.diff() < 0).any():
            raise UsageError("reply_contexts must not decrease: put the replies to one context next to each other.")
        layout = Packing(up_to(group.bincount(minlength=len(encoded.memory))))

        def of_queries(values: Tensor) -> Tensor:
            return layout.unpack(values)[:, None, :, None]

        owner, seen = of_queries(reply + 1), encoded.context_lengths[reply]
        earlier = owner.new_ones(layout.shape[1], past + layout.shape[1], dtype=torch.bool).tril(past)
        routes = Routes(
            persona=encoded.memory_personas[:, None, None] == of_queries(encoded.reply_personas[reply]),
            context=torch.arange(encoded.memory.shape[4], device=ids.device) < of_queries(seen),
            previous=earlier if past else earlier & (owner == owner.mT),  # a cache holds one reply for each group
            alpha=of_queries(alpha[reply]),
        )
        rate, without_persona = self.attention_dropout.rate, routes._replace(persona=torch.zeros_like(routes.persona))

        def route(layer: int, query: Tensor, memory: KeysAndValues, own: KeysAndValues) -> Tensor:
            if config.routing == "separate":
                return separate_routing(query, memory, own, routes, rate)
            reads_persona = config.n_layer - layer <= math.ceil(config.persona_layer_share * config.n_layer)
            return joint_routing(
                query, memory, own, routes if reads_persona else without_persona, rate, config.persona_gain
            )

        def attend(layer: int, memory: Tensor, projected: Tensor) -> Tensor:
            query, *own = layout.unpack(projected).permute(2, 0, 3, 1, 4)  # each [groups, heads, queries, d]
            if cache is not None:
                own = cache.self_attention_cache.update(*own, layer)
            return layout.pack(route(layer, query, memory.unbind(1), own).transpose(1, 2))

        hidden = self.drop(self.embed(replies.pack(ids), step + seen if config.routing == "joint" else step))
        for layer, (block, memory) in enumerate(zip(self.h, encoded.memory.unbind(1), strict=True)):
            hidden, _ = block(hidden, partial(attend, layer, memory))
        return self.ln_f(hidden)
