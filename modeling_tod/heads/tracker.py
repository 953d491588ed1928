"""The tracker's head: slots read the tokens, a gate keeps or writes each slot, and a value is named or copied."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, normalize, pad, scaled_dot_product_attention
from transformers import initialization as init

from ...configuration.ontology import Ontology
from ...configuration.tasks import TodBertDSTConfig
from ..kernels.device import takes_device_path
from ..kernels.token_loss import IGNORE
from ..layout import Layout, padded
from ..losses.state import IMPOSSIBLE, carry_losses
from .mentions import NO_SPAN, Mentions

AGES = 12  # older turns count alike
CHOICES = 4  # values that are kept for a slot, of those written at a turn and of those believed
_AJAR = 0.02  # a gate below this writes nothing
_RECENT = 4  # the turns for which a slot is told whether they mention one of its values
_GAIN = 5.0  # lets biases keep pace with matrices under one learning rate
_OWN_GAIN = 40.0  # the same for a vector that only one slot trains
_COSINE_SCALE = 20.0


class Windows(NamedTuple):
    """Rows of input, as the head sees them: one at a time on a CPU, and all together on the device path."""

    states: Tensor  # [windows, tokens, hidden]
    spans: Tensor  # [windows, tokens, longest] from `Mentions`, negated where training hides a value's spelling
    rows: Tensor  # [answers]: the window of each
    ages: Tensor  # [answers, tokens]: 0 and 1 in the exchange's user and system turns, 2 and 3 before; later ones < 0

    def of_answers(self, tensor: Tensor) -> Tensor:
        """[windows, ...] -> [answers, ...], or for a lone window [1, ...], which broadcasts."""
        return tensor.index_select(0, self.rows) if takes_device_path(tensor.device) else tensor


class Tracked(NamedTuple):
    """For each answer. `choices` numbers a slot's values, and after the most values of any slot it numbers spans."""

    losses: Tensor  # [answers]
    gates: Tensor  # [answers, slots]
    probabilities: Tensor  # [answers, slots, CHOICES]
    choices: Tensor  # [answers, slots, CHOICES]


def writable(labels: Tensor, previous: Tensor) -> Tensor:
    """[answers, slots]: where the loss reads what would be written, which is for a slot that is set or was."""
    return (labels != IGNORE) & ((labels != 0) | (previous != 0))


class TrackerHead(nn.Module):
    value_vectors: Tensor  # [all values, hidden]
    value_of: Tensor  # `Mentions.value_of`
    value_ranges: Tensor  # [slots, 2]: where a slot's values start among all, and how many it has

    def __init__(self, config: TodBertDSTConfig, ontology: Ontology) -> None:
        super().__init__()
        width, slots, self.heads = config.hidden_size, len(ontology.slots), config.num_attention_heads
        self.sizes, self.mentions = ontology.sizes, Mentions(ontology, config.max_value_length)
        self.register_buffer("value_vectors", torch.zeros(sum(self.sizes), width))
        for name, shape in (("value_of", self.mentions.value_of.shape), ("value_ranges", (slots, 2))):
            self.register_buffer(name, torch.zeros(shape, dtype=torch.long), persistent=False)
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
        sizes = torch.tensor(self.sizes, dtype=torch.long)
        init.copy_(self.value_of, torch.from_numpy(self.mentions.value_of))
        init.copy_(self.value_ranges, torch.stack([sizes.cumsum(0) - sizes, sizes], 1))

    def forward(self, states: Tensor, layout: Layout, spans: Tensor, targets: Tensor | None = None) -> Tracked:
        """`spans` is padded like the batch. `targets` is [2, answers, slots]: labels and previous labels."""
        rows, now = layout["answer_rows"], layout["answer_ages"]
        if takes_device_path(states.device):
            then = padded(layout["ages"], layout, spans.shape)[rows]
            windows = Windows(
                padded(states, layout, spans.shape), spans, rows, (now[:, None] - then).masked_fill(then == 0, -1)
            )
            return self._track(windows, targets, layout.get("written"))
        lengths, counts = layout["lengths"].tolist(), rows.bincount().tolist()
        parts = zip(
            states.split(lengths),
            spans.flatten(0, 1)[layout["places"]].split(lengths),
            layout["ages"].split(lengths),
            now.split(counts),
            [None] * len(counts) if targets is None else targets.split(counts, 1),
            strict=True,
        )
        tracked = [
            self._track(Windows(own[None], own_spans[None], 0 * now, now[:, None] - then), own_targets, None)
            for own, own_spans, then, now, own_targets in parts
        ]
        return Tracked(*map(torch.cat, zip(*tracked, strict=True)))

    def _track(self, windows: Windows, targets: Tensor | None, written: Tensor | None) -> Tracked:
        slots = self.read_slots(windows)
        # The logit that a slot is written, not kept. Most slots are kept at most turns.
        gates = (self.gate(slots)[..., 0] + (slots * self.slot_gates).sum(-1) - 3).float()
        opening = gates.detach().sigmoid()
        opening = opening * (opening >= _AJAR)
        # Q is worked out only where it can matter: for the loss, and outside training for an open gate.
        learnt = torch.zeros_like(gates, dtype=torch.bool) if targets is None else writable(targets[0], targets[1])
        if written is None or not self.training:
            written = (learnt if self.training and targets is not None else learnt | (opening > 0)).nonzero().T
        pairs = written.unbind()
        options = self.choices(windows, slots, *pairs)

        losses = gates.new_zeros(gates.shape[0])
        if targets is not None:
            labels, previous = targets.unbind()
            true = options.gather(1, labels[pairs].clamp(min=0)[:, None])[:, 0].clamp(min=1e-30).log()
            true = torch.full_like(gates, IMPOSSIBLE).index_put(pairs, true).masked_fill(~learnt, IMPOSSIBLE)
            losses = (carry_losses(gates, true, labels == previous) * (labels != IGNORE)).sum(1)
        best = options.detach().topk(CHOICES)
        return Tracked(
            losses, opening, *(part.new_zeros(*gates.shape, CHOICES).index_put(pairs, part) for part in best)
        )

    def _mentioned(self, spans: Tensor) -> Tensor:
        """[windows, slots, tokens]: whether the token is within a known value of the slot."""
        place = torch.arange(spans.shape[1], device=spans.device)
        is_value = (self.value_of.T >= 0)[spans.clamp(min=0)]  # [windows, tokens, longest, slots]
        lengths = torch.arange(1, spans.shape[2] + 1, device=spans.device, dtype=torch.int16)
        ends = (is_value * lengths[:, None]).amax(2).mT + place
        return ends.cummax(2).values > place

    def read_slots(self, windows: Windows) -> Tensor:
        """[answers, slots, hidden]"""
        states, ages = windows.states, windows.ages
        mentioned = self._mentioned(windows.spans).to(states.dtype)
        queries, keys, values = (
            each.unflatten(-1, (self.heads, -1)).transpose(-2, -3)
            for each in (self.query(self.slot_vectors), self.key(states), self.value(states))
        )
        scores = queries * queries.shape[-1] ** -0.5 @ keys.mT  # [windows, heads, slots, tokens]
        scores = scores + _GAIN * self.mention_bias[:, None, None] * mentioned[:, None]
        by_age = _GAIN * self.age_bias.T[ages.clamp(0, AGES - 1)].masked_fill((ages < 0)[..., None], IMPOSSIBLE)
        scores, values, mentioned, states = map(windows.of_answers, (scores, values, mentioned, states))

        def attend(by_age: Tensor, end: int | None) -> tuple[Tensor, Tensor]:
            weights = (scores[..., :end] + by_age[:, :end].mT[:, :, None]).softmax(-1)
            shares = (weights * mentioned[:, None, :, :end]).sum(-1)
            return (weights @ values[:, :, :end]).transpose(1, 2).flatten(2), shares.mT

        if takes_device_path(states.device):
            attended, shares = attend(by_age, None)
        else:  # an answer at a time: it needs no later token, and its weights stay in the processor's cache
            each = map(attend, by_age.split(1), (ages >= 0).sum(1).tolist())
            attended, shares = map(torch.cat, zip(*each, strict=True))

        in_turn = (ages[:, None] == torch.arange(_RECENT, device=ages.device)[:, None]).to(states.dtype)
        recently = (in_turn @ mentioned.mT).clamp(max=1).mT  # [answers, slots, recent]
        said = in_turn[:, :1] @ states / in_turn[:, :1].sum(2, keepdim=True).clamp(min=1)  # the user's turn
        features = self.mention_features(torch.cat([shares, recently.to(shares.dtype)], 2))
        slots = self.norms[0](
            self.slot_vectors + _GAIN * (self.output(attended) + self.context(said) + _GAIN * features)
        )
        slots = self.norms[1](slots + self.feed_out(gelu(self.feed_in(slots))))
        among = self.among_in(slots).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4).unbind()
        return self.norms[2](slots + self.among_out(scaled_dot_product_attention(*among).transpose(1, 2).flatten(2)))

    def choices(self, windows: Windows, slots: Tensor, answers: Tensor, slot_numbers: Tensor) -> Tensor:
        """Q for some (answer, slot) pairs: [pairs, most values + spans] probabilities of what would be written.

        A value's probability includes that of its mentions. The spans that are left spell no value of the slot.
        """
        chosen, most, longest = slots[answers, slot_numbers], max(self.sizes), windows.spans.shape[2]
        name, first, last = (self.pointers(chosen) + _OWN_GAIN * self.slot_pointers[slot_numbers]).chunk(3, 1)
        special, by_age, by_length = self.biases(chosen).float().split([4, AGES, longest], 1)
        special = special + _GAIN * self.slot_biases[slot_numbers]  # none, dontcare, a known span, an unknown span

        start, size = self.value_ranges[slot_numbers].split(1, 1)
        value = torch.arange(most, device=start.device)
        cosines = (normalize(name) @ self.value_vectors.T).gather(1, start + value.minimum(size - 1)).float()
        named = (_COSINE_SCALE * cosines).masked_fill(value >= size, IMPOSSIBLE) + pad(special[:, :2], (0, most - 2))

        rows, ages, states = windows.rows[answers], windows.ages[answers], windows.states
        own_tokens = rows[:, None] * states.shape[1] + torch.arange(states.shape[1], device=rows.device)
        starts, ends = (
            (each @ states.flatten(0, 1).T).gather(1, own_tokens).float() * 2 * states.shape[2] ** -0.5
            for each in (first, last)
        )
        starts = starts + by_age.gather(1, ages.clamp(0, AGES - 1)) - 0.5 * ages.clamp(0, AGES - 1)
        ends = pad(ends, (0, longest - 1)).unfold(1, longest, 1)
        spelt = windows.spans[rows]
        values, is_hidden = self.value_of[slot_numbers[:, None, None], spelt.abs()], spelt < 0
        kind = torch.where((values >= 0) & ~is_hidden, special[:, 2, None, None] + 5, special[:, 3, None, None] - 2)
        visible = (spelt != NO_SPAN) & (ages >= 0)[..., None]
        spans = (starts[..., None] + ends + by_length[:, None] + kind).masked_fill(~visible, IMPOSSIBLE).flatten(1)

        values = values.masked_fill(~visible, -1).flatten(1)
        hidden = ((values >= 0) & is_hidden.flatten(1)).to(named.dtype)
        named = named.masked_fill(torch.zeros_like(named).scatter_add(1, values.clamp(min=0), hidden) > 0, IMPOSSIBLE)
        named, spans = torch.cat([named, spans], 1).softmax(1, torch.float32).split([most, spans.shape[1]], 1)
        return torch.cat([named.scatter_add(1, values.clamp(min=0), spans * (values >= 0)), spans * (values < 0)], 1)
