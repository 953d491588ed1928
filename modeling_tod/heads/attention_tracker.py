"""The tracker of older checkpoints: each slot attends over the tokens, and then over the other slots."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, normalize, pad, scaled_dot_product_attention

from ...configuration.dst import TodBertDSTConfig
from ...inference.mentions import NO_SPAN
from ..losses.state import LOG_ZERO
from .carryover import NUM_AGES, ScoreValues, ValueDistribution, Windows
from .state import OntologyHead

_RECENT = 4  # the turns for which a slot is told whether they mention one of its values
_GAIN = 5.0  # lets biases keep pace with matrices under one learning rate
_OWN_GAIN = 40.0  # the same for a vector that only one slot trains
_COSINE_SCALE = 20.0


class AttentionTrackerHead(OntologyHead):
    def __init__(self, config: TodBertDSTConfig, tables: Mapping[str, np.ndarray]) -> None:
        super().__init__(config, tables)
        width, slots, self.heads = config.hidden_size, len(self.value_rows), config.num_attention_heads
        # One row for each slot: its own part of the gate, and of the three ways to find a value.
        self.slot_gates = nn.Parameter(torch.empty(slots, width))
        self.slot_pointers = nn.Parameter(torch.empty(slots, 3 * width))
        self.slot_biases = nn.Parameter(torch.empty(slots, 4))

        self.query, self.value, self.output, self.context = (nn.Linear(width, width) for _ in range(4))
        self.key = nn.Linear(width, width, bias=False)  # a bias would add the same to every token's score
        self.age_bias = nn.Parameter(torch.empty(self.heads, NUM_AGES))
        self.mention_bias = nn.Parameter(torch.empty(self.heads))
        self.mention_features = nn.Linear(self.heads + _RECENT, width)
        self.feed_in, self.feed_out = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)
        self.among_in, self.among_out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.gate = nn.Linear(width, 1)
        self.pointers = nn.Linear(width, 3 * width)  # a value's vector, and its span's first and last states
        self.biases = nn.Linear(width, 4 + NUM_AGES + config.max_value_length)

    def score(self, windows: Windows) -> tuple[Tensor, ScoreValues]:
        slots = self._encode_slots(windows)
        gates = self.gate(slots)[..., 0] + (slots * self.slot_gates).sum(-1) - 3  # most slots are kept at most turns
        return gates.float(), partial(self._score_values, windows, slots)

    def _find_mentions(self, spans: Tensor) -> Tensor:
        """Return [windows, slots, tokens]: whether the token is within a known value of the slot."""
        place = torch.arange(spans.shape[1], device=spans.device)
        is_value = (self.value_of.T >= 0)[spans.clamp(min=0)]  # [windows, tokens, longest, slots]
        lengths = torch.arange(1, spans.shape[2] + 1, device=spans.device)
        ends = (is_value * lengths[:, None]).amax(2).mT + place
        # More values have started than ended. A token at which none starts counts as an empty one.
        return (
            torch.zeros_like(ends).scatter_add(2, ends.clamp(max=place[-1]), (ends <= place[-1]).long()).cumsum(2)
            <= place
        )

    def _encode_slots(self, windows: Windows) -> Tensor:
        """Return each slot's state at each answer, [answers, slots, hidden]."""
        states, ages = windows.states, windows.ages
        mentioned = self._find_mentions(windows.spans).to(states.dtype)
        queries, keys, values = (
            each.unflatten(-1, (self.heads, -1)).transpose(-2, -3)
            for each in (self.query(self.slot_vectors), self.key(states), self.value(states))
        )
        scores = queries * queries.shape[-1] ** -0.5 @ keys.mT  # [windows, heads, slots, tokens]
        scores = scores + _GAIN * self.mention_bias[:, None, None] * mentioned[:, None]
        by_age = _GAIN * self.age_bias.T[ages.clamp(0, NUM_AGES - 1)].masked_fill((ages < 0)[..., None], LOG_ZERO)
        scores, values, mentioned, states = map(windows.per_answer, (scores, values, mentioned, states))

        weights = (scores + by_age.mT[:, :, None]).softmax(-1)
        attended, shares = (weights @ values).transpose(1, 2).flatten(2), (weights * mentioned[:, None]).sum(-1).mT
        in_turn = (ages[:, None] == torch.arange(_RECENT, device=ages.device)[:, None]).to(states.dtype)
        recently = (in_turn @ mentioned.mT).clamp(max=1).mT  # [answers, slots, recent]
        said = in_turn[:, :1] @ states / in_turn[:, :1].sum(2, keepdim=True).clamp(min=1)  # the user's turn
        features = self.mention_features(torch.cat([shares, recently.to(shares.dtype)], 2))
        update = _GAIN * (self.output(attended) + self.context(said) + _GAIN * features)
        slots = self.norms[0](self.slot_vectors + update)
        slots = self.norms[1](slots + self.feed_out(gelu(self.feed_in(slots))))
        among = self.among_in(slots).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4).unbind()
        return self.norms[2](slots + self.among_out(scaled_dot_product_attention(*among).transpose(1, 2).flatten(2)))

    def _score_values(
        self, windows: Windows, slots: Tensor, answers: Tensor, slot_numbers: Tensor
    ) -> ValueDistribution:
        chosen, most, longest = slots[answers, slot_numbers], self.value_rows.shape[1], windows.spans.shape[2]
        name, first, last = (self.pointers(chosen) + _OWN_GAIN * self.slot_pointers[slot_numbers]).chunk(3, 1)
        special, by_age, by_length = self.biases(chosen).float().split([4, NUM_AGES, longest], 1)
        special = special + _GAIN * self.slot_biases[slot_numbers]  # none, dontcare, a known span, an unknown span

        value_rows = self.value_rows[slot_numbers]
        cosines = (normalize(name) @ self.value_vectors.T).gather(1, value_rows.clamp(min=0)).float()
        named = (_COSINE_SCALE * cosines).masked_fill(value_rows < 0, LOG_ZERO) + pad(special[:, :2], (0, most - 2))

        rows, ages, states = windows.rows[answers], windows.ages[answers], windows.states
        own_tokens = rows[:, None] * states.shape[1] + torch.arange(states.shape[1], device=rows.device)
        starts, ends = (
            (each @ states.flatten(0, 1).T).gather(1, own_tokens).float() * 2 * states.shape[2] ** -0.5
            for each in (first, last)
        )
        starts = starts + by_age.gather(1, ages.clamp(0, NUM_AGES - 1)) - 0.5 * ages.clamp(0, NUM_AGES - 1)
        ends = pad(ends, (0, longest - 1)).unfold(1, longest, 1)
        matches = windows.spans[rows]
        values, is_hidden = self.value_of[slot_numbers[:, None, None], matches.abs()], matches < 0
        kind = torch.where((values >= 0) & ~is_hidden, special[:, 2, None, None] + 5, special[:, 3, None, None] - 2)
        visible = (matches != NO_SPAN) & (ages >= 0)[..., None]
        spans = (starts[..., None] + ends + by_length[:, None] + kind).masked_fill(~visible, LOG_ZERO).flatten(1)

        values = values.masked_fill(~visible, -1).flatten(1)
        hidden = ((values >= 0) & is_hidden.flatten(1)).to(named.dtype)
        named = named.masked_fill(torch.zeros_like(named).scatter_add(1, values.clamp(min=0), hidden) > 0, LOG_ZERO)
        named, spans = torch.cat([named, spans], 1).softmax(1, torch.float32).split([most, spans.shape[1]], 1)
        return ValueDistribution(named, spans, values, values >= 0)
