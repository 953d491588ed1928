"""The tracker's head: slots read the tokens, a gate keeps or writes each slot, and a value is named or copied."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, normalize, pad, scaled_dot_product_attention
from transformers import initialization as init

from ...configuration.tasks import TodBertDSTConfig
from ..losses.state import IMPOSSIBLE
from .mentions import NO_SPAN

AGES = 12  # older turns count alike
_RECENT = 4  # the turns for which a slot is told whether they mention one of its values
_GAIN = 5.0  # lets biases keep pace with matrices under one learning rate
_OWN_GAIN = 40.0  # the same for a vector that only one slot trains
_COSINE_SCALE = 20.0


class Row(NamedTuple):
    """One window, as the head sees it."""

    states: Tensor  # [tokens, hidden]
    ages: Tensor  # [answers, tokens], negative for later turns
    values: Tensor  # [slots, tokens, longest]: the value that each span spells, or -1
    is_span: Tensor  # [tokens, longest]
    is_hidden: Tensor  # [tokens, longest]: training treats the span's value as one that the ontology lacks

    @classmethod
    def of(cls, states: Tensor, ages: Tensor, spans: Tensor, value_of: Tensor) -> "Row":
        """`spans` is `Mentions.window_spans`, with hidden spellings negated."""
        return cls(states, ages, value_of.to(spans.device)[:, spans.abs()], spans != NO_SPAN, spans < 0)


class TrackerHead(nn.Module):
    value_vectors: Tensor  # [all values, hidden]

    def __init__(self, config: TodBertDSTConfig, sizes: list[int]) -> None:
        super().__init__()
        width, slots, self.heads = config.hidden_size, len(sizes), config.num_attention_heads
        self.sizes = sizes
        self.register_buffer("value_vectors", torch.zeros(sum(sizes), width))
        # One row for each slot: what it asks for, and its own part of the gate and of the three ways to find a value.
        self.slot_vectors = nn.Parameter(torch.empty(slots, width))
        self.slot_gates = nn.Parameter(torch.empty(slots, width))
        self.slot_pointers = nn.Parameter(torch.empty(slots, 3 * width))
        self.slot_biases = nn.Parameter(torch.empty(slots, 4))

        self.query, self.value, self.output, self.context = (nn.Linear(width, width) for _ in range(4))
        self.key = nn.Linear(width, width, bias=False)  # a bias would add the same to every token's score
        self.age_bias = nn.Parameter(torch.empty(self.heads, AGES))
        self.mention_bias = nn.Parameter(torch.empty(self.heads))
        self.mention_features = nn.Linear(self.heads + _RECENT, width)
        self.feed_in, self.feed_out = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)
        self.among_in, self.among_out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.gate = nn.Linear(width, 1)
        self.pointers = nn.Linear(width, 3 * width)  # a value's vector, and its span's first and last states
        self.biases = nn.Linear(width, 4 + AGES + config.max_value_length)

    def reset(self) -> None:
        """Heads start by seeking the slot's name. They differ in how far back, and in seeking its values too."""
        for parameter in (self.slot_gates, self.slot_pointers, self.slot_biases):
            init.zeros_(parameter)
        for linear in (self.query, self.key):
            init.copy_(linear.weight, 1.5 * torch.eye(len(linear.weight)))
        init.normal_(self.slot_vectors)
        heads = torch.arange(self.heads)
        init.copy_(self.age_bias, -(2.0 ** (1 - heads // 2 % 4))[:, None] * torch.arange(AGES) / _GAIN)
        init.copy_(self.mention_bias, 3.0 * (heads % 2) / _GAIN)

    def read_slots(self, row: Row) -> Tensor:
        """[answers, slots, hidden]"""
        states, ages, longest = row.states, row.ages, row.is_span.shape[1]
        slot, first, more = ((row.values >= 0) & ~row.is_hidden).nonzero().T
        covered = first[:, None] + torch.minimum(more[:, None], torch.arange(longest, device=more.device))
        mentioned = states.new_zeros(row.values.shape[:2])  # [slots, tokens]: 1 within a known value of the slot
        mentioned[slot[:, None], covered] = 1

        queries = self.query(self.slot_vectors).unflatten(1, (self.heads, -1))
        # Folding the key matrix into the queries spares a projection of every earlier token at each live turn.
        folded = torch.einsum("shd,hdw->hsw", queries, self.key.weight.unflatten(0, (self.heads, -1)))
        scores = folded @ states.T * queries.shape[-1] ** -0.5 + _GAIN * self.mention_bias[:, None, None] * mentioned
        by_age = _GAIN * self.age_bias[:, ages.clamp(0, AGES - 1)]
        values = self.value(states).unflatten(1, (self.heads, -1)).transpose(0, 1)
        # An answer at a time: it needs no later token, and its weights stay in the processor's cache.
        mixed, shares = [], []
        for answer, end in enumerate((ages >= 0).sum(1).tolist()):
            weights = (scores[..., :end] + by_age[:, answer, None, :end]).softmax(-1)  # [heads, slots, tokens]
            mixed.append((weights @ values[:, :end]).transpose(0, 1).flatten(1))
            shares.append((weights * mentioned[:, :end]).sum(-1).T)
        attended = torch.stack(mixed)

        in_turn = (ages[:, None] == torch.arange(_RECENT, device=ages.device)[:, None]).to(states.dtype)
        recently = (in_turn @ mentioned.T).clamp(max=1).mT  # [answers, slots, recent]
        features = torch.cat([torch.stack(shares), recently], 2)
        said = in_turn[:, 0] @ states / in_turn[:, 0].sum(1, keepdim=True).clamp(min=1)  # the user's turn
        update = self.output(attended) + self.context(said)[:, None] + _GAIN * self.mention_features(features)
        slots = self.norms[0](self.slot_vectors + _GAIN * update)
        slots = self.norms[1](slots + self.feed_out(gelu(self.feed_in(slots))))
        among = self.among_in(slots).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        return self.norms[2](slots + self.among_out(scaled_dot_product_attention(*among).transpose(1, 2).flatten(2)))

    def gates(self, slots: Tensor) -> Tensor:
        """[answers, slots]: the logit that a slot is written, not kept. Most slots are kept at most turns."""
        return (self.gate(slots)[..., 0] + (slots * self.slot_gates).sum(-1) - 3).float()

    def choices(self, row: Row, slots: Tensor, answers: Tensor, slot_numbers: Tensor) -> Tensor:
        """Q for some (answer, slot) pairs: [pairs, most values + spans] probabilities of what would be written.

        A value's probability includes that of its mentions. The spans that are left spell no value of the slot.
        """
        chosen, most, longest = slots[answers, slot_numbers], max(self.sizes), row.is_span.shape[1]
        name, first, last = (self.pointers(chosen) + _OWN_GAIN * self.slot_pointers[slot_numbers]).chunk(3, 1)
        special, by_age, by_length = self.biases(chosen).float().split([4, AGES, longest], 1)
        special = special + _GAIN * self.slot_biases[slot_numbers]  # none, dontcare, a known span, an unknown span

        named = chosen.new_full((len(chosen), most), IMPOSSIBLE, dtype=torch.float32)
        vectors = self.value_vectors.split(self.sizes)
        for slot in slot_numbers.unique().tolist():
            here = slot_numbers == slot
            named[here, : self.sizes[slot]] = (_COSINE_SCALE * normalize(name[here]) @ vectors[slot].T).float()
        named = named + pad(special[:, :2], (0, most - 2))

        ages, values = row.ages[answers], row.values[slot_numbers]
        scale = row.states.shape[1] ** -0.5 * 2
        starts = (
            first @ row.states.T * scale + by_age.gather(1, ages.clamp(0, AGES - 1)) - 0.5 * ages.clamp(0, AGES - 1)
        )
        ends = pad(last @ row.states.T * scale, (0, longest - 1)).unfold(1, longest, 1)
        kind = torch.where((values >= 0) & ~row.is_hidden, special[:, 2, None, None] + 5, special[:, 3, None, None] - 2)
        visible = row.is_span & (ages >= 0)[..., None]
        spans = (starts[..., None] + ends + by_length[:, None] + kind).masked_fill(~visible, IMPOSSIBLE).flatten(1)

        values = values.masked_fill(~visible, -1).flatten(1)
        hidden = ((values >= 0) & row.is_hidden.flatten()).to(named.dtype)
        named = named.masked_fill(torch.zeros_like(named).scatter_add(1, values.clamp(min=0), hidden) > 0, IMPOSSIBLE)
        named, spans = torch.cat([named, spans], 1).softmax(1, torch.float32).split([most, spans.shape[1]], 1)
        return torch.cat([named.scatter_add(1, values.clamp(min=0), spans * (values >= 0)), spans * (values < 0)], 1)
