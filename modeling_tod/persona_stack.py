"""The stack of layers that PersonaSparse's encoder and decoder share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, scaled_dot_product_attention
from transformers import Cache
from transformers.utils import ModelOutput

from ..configuration.persona import PersonaSparseConfig
from ..errors import UsageError
from .backbones.decoder import Decoder, Keys
from .heads.persona_predictor import MatchPredictor, Tokens, mean_logits
from .kernels.attention import group_runs, looped_attention
from .kernels.device import takes_device_path
from .kernels.packing import gather, scatter, stack_padded, tensor_arguments
from .kernels.routes import MASKED_SCORE, Route, attention, repeat_kv
from .losses.persona import persona_boost, separate_routing
from .persona_layout import PersonaLayout, plan_encoder

Alpha = float | Sequence[float] | Tensor


@dataclass
class PersonaSparseEncoderOutput(ModelOutput):
    """Everything that the decoder reads. Tensors are batch-first, so `generate` can repeat them for beams."""

    last_hidden_state: Tensor  # E_C, [contexts, length, hidden]
    # Keys and values of a context, then of its replies' personas: [contexts, layers, 2, key heads, keys, d]
    memory: Tensor = None  # type: ignore[assignment]
    memory_personas: Tensor = None  # type: ignore[assignment]  # [contexts, persona keys]: each one's persona, or -1
    reply_contexts: Tensor | None = None  # [replies], as are the rest. None where reply i answers context i
    context_lengths: Tensor = None  # type: ignore[assignment]  # how many tokens of its context each reply sees
    reply_personas: Tensor = None  # type: ignore[assignment]
    has_persona: Tensor = None  # type: ignore[assignment]
    alpha: Tensor = None  # type: ignore[assignment]  # given or predicted, and 0 without a persona
    alpha_logits: Tensor = None  # type: ignore[assignment]  # the predictor's output

    def for_replies(self, replies: slice) -> "PersonaSparseEncoderOutput":
        """Select these replies, each with its own copy of its context, as `generate` needs them."""
        rows = replies if self.reply_contexts is None else self.reply_contexts[replies]
        of_contexts = ("last_hidden_state", "memory", "memory_personas")
        parts = {name: value for name, value in self.items() if name != "reply_contexts"}
        return type(self)(**{name: value[rows if name in of_contexts else replies] for name, value in parts.items()})


def alpha_values(alpha: Alpha, dtype: torch.dtype) -> Tensor:
    if isinstance(alpha, str):
        raise UsageError(f"alpha must be between 0 and 1, or None for the predicted one. Got the text {alpha!r}.")
    return torch.as_tensor(alpha, dtype=dtype).flatten()


def alpha_per_reply(alpha: Alpha, has_persona: Tensor) -> Tensor:
    """Check α, which is one number or one for each reply. Return it as [replies], with 0 where there is no persona."""
    if isinstance(alpha, float | int) and 0 <= alpha <= 1:
        return has_persona * float(alpha)
    values = alpha_values(alpha, torch.float32).to(has_persona.device)
    if len(values) not in (1, len(has_persona)) or not ((values >= 0) & (values <= 1)).all():
        raise UsageError(f"alpha must be between 0 and 1: one number, or {len(has_persona)} of them. Got {alpha}.")
    return values * has_persona


def _causal_mask(grid: Tensor) -> Tensor:
    """Return [rows, 1, width, width]: a cell sees its own sequence up to itself. Padding comes last in a row."""
    return (grid[:, None, :, None] == grid[:, None, None, :]).tril()


class PersonaSparseStack(nn.Module):
    """`forward` encodes, and `decode` runs the same layers with attention routing. Both work on packed tokens."""

    main_input_name = "input_ids"

    def __init__(self, config: PersonaSparseConfig) -> None:
        super().__init__()
        self.config = config
        self.backbone = Decoder(config, self)
        self.attributes = nn.Embedding(config.attribute_vocab_size, config.n_embd)
        for name in [name for name, each in self.named_children() if not isinstance(each, nn.Embedding)]:
            self._modules[name] = self._modules.pop(name)  # a saved optimizer lists the tables' weights first
        is_mean = config.predictor == "mean"
        self.predictor = (
            nn.Linear(config.n_embd, 1) if is_mean else MatchPredictor(config.n_embd, bool(config.fact_encoder))
        )
        has_gates = config.route_gates and config.routing == "separate"
        self.gates = nn.Embedding(config.n_layer, 2 * config.n_head) if has_gates else None

    @property
    def layers(self) -> nn.ModuleList:
        return self.backbone.layers

    def train(self, mode: bool = True) -> "PersonaSparseStack":
        self.backbone.stock.training = mode
        return super().train(mode)

    def embed(self, ids: Tensor, indices: Tensor) -> Tensor:
        # Words are looked up in the padded shape, as hooks on the embeddings expect.
        return gather(self.backbone.stock.get_input_embeddings()(ids).flatten(0, 1), indices)

    def encode(self, embedded: Tensor, layout: PersonaLayout) -> tuple[Tensor, Keys]:
        """Run packed sequences through the layers, causally. Return the final states, and each layer's keys."""
        cells, grid = layout["cells"], layout["grid"]
        keys: Keys = {}
        if is_device_path := takes_device_path(embedded.device):
            visible = _causal_mask(grid)
        else:
            lengths = [each for each in layout["lengths"].tolist() if each]

        def attend(layer: int, query: Tensor, key: Tensor, value: Tensor, rate: float) -> Tensor:
            keys[layer] = key, value
            key, value = repeat_kv(key, query.shape[1]), repeat_kv(value, query.shape[1])
            if not is_device_path:
                return looped_attention(query, key, value, group_runs(lengths, lengths), rate, causal=True)
            query, key, value = (scatter(each, cells, grid.shape).transpose(1, 2) for each in (query, key, value))
            mixed = scaled_dot_product_attention(query, key, value, visible, rate)
            return gather(mixed.transpose(1, 2).flatten(0, 1), cells)

        return self.backbone(embedded, layout["positions"], attend), keys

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
        config, inputs = self.config, tensor_arguments(dict(kwargs, input_ids=input_ids, attention_mask=attention_mask))
        if layout is None or "memory_tokens" not in layout:
            layout = plan_encoder(config, inputs)
        ids = stack_padded(input_ids, inputs.get("persona_input_ids", input_ids[:1, :0]))
        embedded = words = self.embed(ids, layout["indices"])
        indices, tokens, has_persona = layout["context_indices"], layout["memory_tokens"], layout["has_persona"]
        if config.attribute_embeddings and "attribute_ids" in inputs and "attribute_weights" in inputs:
            weights = gather(inputs["attribute_weights"].flatten(0, 1), indices).to(embedded.dtype)[:, :, None]
            attributes = (self.attributes(gather(inputs["attribute_ids"].flatten(0, 1), indices)) * weights).sum(1)
            embedded = embedded + pad(attributes, (0, 0, 0, embedded.shape[0] - indices.shape[0]))
        states, keys = self.encode(embedded, layout)
        if config.routing == "separate" and not config.layerwise_memory:
            keys = self.backbone.project_keys(states, layout["positions"])
        # Under autocast, rotated keys have a wider dtype than their values.
        memory = [torch.stack([key.to(value.dtype), value], 1) for key, value in keys.values()]
        if config.predictor == "match":
            opens_turn = gather(ids.flatten(), layout["indices"]).eq(config.eos_token_id or 0)
            alpha_logits = self.predictor(
                Tokens(states, words, opens_turn), layout, config.reply_opening_length, inputs.get("fact_cosines")
            )
            predicted = alpha_logits.detach().sigmoid()  # detached, as the reply loss would miscalibrate it
        else:
            alpha_logits = mean_logits(self.predictor, states, layout)
            predicted = alpha_logits.sigmoid()
        alpha = config.fixed_alpha if alpha is None else alpha
        return PersonaSparseEncoderOutput(
            last_hidden_state=scatter(states[: indices.shape[0]], indices, input_ids.shape),
            memory=torch.stack([gather(each, tokens).movedim(1, 3) for each in memory], 1),
            memory_personas=layout["memory_personas"],
            reply_contexts=inputs.get("reply_contexts"),
            context_lengths=layout["context_lengths"],
            reply_personas=layout["reply_personas"],
            has_persona=has_persona,
            alpha=predicted * has_persona if alpha is None else alpha_per_reply(alpha, has_persona),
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
        """Return the replies' final states, [tokens, hidden]. `cache` holds the replies' own earlier keys."""
        config, cells, grid = self.config, layout["reply_cells"], layout["reply_grid"]
        owners, replies = encoded.memory_personas[:, None, None], grid[:, None, :, None]
        memory = encoded.memory.unbind(1)
        widths, alpha = [encoded.memory.shape[4] - owners.shape[3], owners.shape[3]], gather(alpha, replies)
        past = 0 if cache is None else int(cache.get_seq_length())
        visible = (
            owners == encoded.reply_personas[replies],
            torch.arange(widths[0], device=grid.device) < encoded.context_lengths[replies],
            pad(_causal_mask(grid), (past, 0), value=True),
        )
        biases = [torch.where(each, 0.0, MASKED_SCORE) for each in visible]
        if config.routing == "joint":
            biases[0] = biases[0] + persona_boost(alpha, config.persona_gain, config.alpha_power)
        biases = [each.to(encoded.memory.dtype) for each in biases]
        first_persona_layer = config.n_layer - math.ceil(config.persona_layer_share * config.n_layer)
        layers = torch.arange(config.n_layer, device=grid.device)
        gates = [None] * config.n_layer if self.gates is None else self.gates(layers).unflatten(1, (2, -1))
        # One tensor holds every layer's memory, so that of a frozen layer too would seem to need a gradient.
        follows_layers = config.routing == "joint" or config.layerwise_memory
        may_skip = self.training and follows_layers and not any(p.requires_grad for p in self.attributes.parameters())

        def to_grid(packed: Tensor) -> Tensor:
            # With a cache no cell is padding.
            rows = scatter(packed, cells, grid.shape) if cache is None else packed.unflatten(0, grid.shape)
            return rows.transpose(1, 2)

        def attend(layer: int, query: Tensor, key: Tensor, value: Tensor, rate: float) -> Tensor:
            query, key, value = to_grid(query.to(value.dtype)), to_grid(key.to(value.dtype)), to_grid(value)
            if cache is not None:  # a static cache also returns its unused positions
                key, value = (each[:, :, : past + grid.shape[1]] for each in cache.update(key, value, layer))
            stored = (
                memory[layer].detach() if may_skip and not (key.requires_grad or value.requires_grad) else memory[layer]
            )
            context, persona = (part.unbind(1) for part in stored.split(widths, 3))
            routes = [Route(k, v, bias) for (k, v), bias in zip((persona, context, (key, value)), biases, strict=True)]
            if config.routing == "separate":
                mixed = separate_routing(query, routes, alpha, rate, config.merge_divisor, gates[layer])
            else:
                mixed = attention(query, routes[layer < first_persona_layer :], rate)
            mixed = mixed.transpose(1, 2).flatten(0, 1)
            return gather(mixed, cells) if cache is None else mixed

        return self.backbone(self.embed(ids, layout["reply_indices"]), layout["reply_positions"], attend)
