"""Slot carryover: at each turn a gate keeps or writes each slot, and the new value is named or copied from the text."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from transformers.utils import ModelOutput

from ...inference.beliefs import CHOICES
from ...inference.mentions import NO_SPAN
from ..kernels.device import takes_device_path
from ..layout import Layout, unpack
from ..losses.state import LOG_ZERO, carry_losses

NUM_AGES = 12  # distinct ages of a token; older turns share the last
MIN_GATE_PROBABILITY = 0.02  # a gate below this writes nothing
UNREACHABLE_PROBABILITY = 1e-4  # of a true value that is neither in the ontology nor in the text


@dataclass
class TodBertDSTOutput(ModelOutput):
    """The paper's head gives `logits` [turns, slots, most values]. A tracker gives the other fields.

    `gates` [turns, slots] is the probability that a slot is written. `choices` [turns, slots, 4] indexes the likeliest
    values to write; from `most values` on, it indexes spans. `probabilities` are theirs, and `sources` indexes the span
    that each was read from, or is 0. A training step with labels makes no choices.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    gates: Tensor | None = None
    choices: Tensor | None = None
    probabilities: Tensor | None = None
    sources: Tensor | None = None


class Slots(NamedTuple):
    """The slots as a head's input. A slot's values are indexed from `none`, and those in `value_rows` can be named."""

    value_vectors: Tensor  # [texts, hidden]
    vectors: Tensor  # [slots, hidden]: the slot embeddings
    value_rows: Tensor  # [slots, most values]: the row in `value_vectors` of each value that can be named, or -1
    value_of: Tensor  # [slots, spellings] from `Mentions`
    copies: Tensor  # [slots]: whether a span that matches no known value can be written
    services: Tensor  # [slots]: the id of each slot's service

    def select(self, numbers: Tensor) -> "Slots":
        return Slots(self.value_vectors, *(each.index_select(0, numbers) for each in self[1:]))

    @property
    def sizes(self) -> Tensor:
        """[slots, 1]: the number of values that can be named."""
        return (self.value_rows >= 0).sum(1, keepdim=True)


class SpanMatches(NamedTuple):
    """How each span matches each slot's values, as [windows, slots, tokens, longest]."""

    values: Tensor  # the index of the value that it matches, or -1
    is_known: Tensor  # the head is told of the match
    is_hidden: Tensor  # it matches, and training hides that to teach copying
    is_open: Tensor  # it can be written


class Windows(NamedTuple):
    """A head's rows of input: one at a time on a CPU, and all together on the device path."""

    states: Tensor  # [windows, tokens, hidden]
    spans: Tensor  # [windows, tokens, longest] from `Mentions`, negated where training hides a value's spelling
    rows: Tensor  # [answers]: the window of each
    ages: Tensor  # [answers, tokens]: 0 and 1 in the exchange's user and system turns, 2 and 3 before; later ones < 0
    slots: Slots

    def per_answer(self, tensor: Tensor) -> Tensor:
        """Index [windows, ...] as [answers, ...]. A single window stays [1, ...], which broadcasts."""
        return tensor.index_select(0, self.rows) if takes_device_path(tensor.device) else tensor

    def match_spans(self) -> SpanMatches:
        slots, spans = self.slots, self.spans[:, None]
        values = slots.value_of.T[self.spans.abs()].permute(0, 3, 1, 2)
        is_nameable = (values >= 0) & (values < slots.sizes[..., None])
        is_open = (spans != NO_SPAN) & (is_nameable | slots.copies[:, None, None])
        return SpanMatches(values, is_nameable & (spans > 0), is_nameable & (spans < 0), is_open)


class ValueDistribution(NamedTuple):
    """Q, the distribution of the value to write, for (answer, slot) pairs. A pair's `named` and `spans` sum to 1."""

    named: Tensor  # [pairs, most values]
    spans: Tensor  # [pairs, spans]
    values: Tensor  # [pairs, spans]: the value that a span matches, or -1
    is_known: Tensor  # [pairs, spans]: whether the head was told so

    def by_value(self, width: int, counted: Tensor) -> Tensor:
        """Return [pairs, width]: each value's probability, including that of its `counted` spans."""
        named = pad(self.named, (0, width - self.named.shape[1]))
        return named.scatter_add(1, self.values * counted, self.spans * counted)


# Returns Q for pairs of an answer's index and a slot's index.
ScoreValues = Callable[[Tensor, Tensor], ValueDistribution]


class Tracked(NamedTuple):
    """A tracker's results for each answer, as in `TodBertDSTOutput`."""

    losses: Tensor  # [answers]
    gates: Tensor  # [answers, slots]
    probabilities: Tensor  # [answers, slots, CHOICES]
    choices: Tensor  # [answers, slots, CHOICES]
    sources: Tensor  # [answers, slots, CHOICES]: the span that a choice was read from, or 0

    def expand(self, count: int, numbers: Tensor) -> "Tracked":
        """Scatter the slots to these indices among `count` slots. The others are never written."""
        wide = (each.new_zeros(each.shape[0], count, *each.shape[2:]).index_copy(1, numbers, each) for each in self[1:])
        return Tracked(self.losses, *wide)

    def as_output(self, has_labels: bool) -> TodBertDSTOutput:
        loss = self.losses.mean() if has_labels else None
        return TodBertDSTOutput(loss, None, self.gates, self.choices, self.probabilities, self.sources)


def stack_targets(batch: Mapping[str, Tensor]) -> Tensor | None:
    """Return [2, answers, slots]: the labels and the previous labels, if the batch has labels."""
    labels = batch.get("labels")
    return None if labels is None else torch.stack([labels, batch.get("previous_labels", 0 * labels)])


def slots_in_loss(labels: Tensor, previous: Tensor) -> Tensor:
    """Return [answers, slots]: where the loss needs Q, which is for a slot that is set now or was before."""
    return (labels >= 0) & ((labels != 0) | (previous != 0))


class CarryoverHead(nn.Module):
    """The base of the trackers. A subclass sets `scorer`, or overrides `score`."""

    scorer: Callable[[Windows], tuple[Tensor, ScoreValues]]

    def score(self, windows: Windows) -> tuple[Tensor, ScoreValues]:
        """Return [answers, slots] logits that a slot is written and not kept, and the function that gives Q."""
        return self.scorer(windows)

    def track(
        self,
        states: Tensor,
        layout: Layout,
        spans: Tensor,
        slots: Slots,
        targets: Tensor | None = None,
        gate_bias: Tensor | None = None,
    ) -> Tracked:
        """Track the slots. `spans` is padded like the batch. `targets` is from `stack_targets`.

        `gate_bias` [answers, slots] is added to the gate logits. Where it is `LOG_ZERO` for all of a window's answers,
        it must be so for a whole service, whose slots a CPU then skips.
        """
        rows, now = layout["answer_rows"], layout["answer_ages"]
        if takes_device_path(states.device):
            then = unpack(layout["ages"], layout, spans.shape)[rows]
            ages = (now[:, None] - then).masked_fill(then == 0, -1)
            windows = Windows(unpack(states, layout, spans.shape), spans, rows, ages, slots)
            return self._track(windows, targets, gate_bias, layout.get("write_pairs"))
        lengths, counts, each_window = layout["lengths"].tolist(), rows.bincount().tolist(), []
        parts = zip(
            states.split(lengths),
            spans.flatten(0, 1)[layout["indices"]].split(lengths),
            layout["ages"].split(lengths),
            now.split(counts),
            [None] * len(counts) if targets is None else targets.split(counts, 1),
            [None] * len(counts) if gate_bias is None else gate_bias.split(counts),
            strict=True,
        )
        for own, own_spans, then, now, own_targets, own_bias in parts:
            window = Windows(own[None], own_spans[None], 0 * now, now[:, None] - then, slots)
            if own_bias is None:
                each_window.append(self._track(window, own_targets))
                continue
            is_asked = (own_bias > LOG_ZERO).any(0)
            numbers = (is_asked | ~is_asked.any()).nonzero()[:, 0]
            own_targets = None if own_targets is None else own_targets[..., numbers]
            tracked = self._track(window._replace(slots=slots.select(numbers)), own_targets, own_bias[:, numbers])
            each_window.append(tracked.expand(own_bias.shape[1], numbers))
        return Tracked(*map(torch.cat, zip(*each_window, strict=True)))

    def _track(
        self, windows: Windows, targets: Tensor | None, gate_bias: Tensor | None = None, pairs: Tensor | None = None
    ) -> Tracked:
        gates, score_values = self.score(windows)
        gates = gates if gate_bias is None else gates + gate_bias
        gate_probabilities = gates.detach().sigmoid()
        gate_probabilities = gate_probabilities * (gate_probabilities >= MIN_GATE_PROBABILITY)
        # Q is computed only where it matters: for the loss, and outside training for an open gate.
        in_loss = torch.zeros_like(gates).bool() if targets is None else slots_in_loss(*targets.unbind())
        if pairs is None or not self.training:
            # ONNX Runtime cannot reshape an empty tensor, so each answer's first slot is always among them.
            is_first = torch.arange(gates.shape[1], device=gates.device) == 0
            needed = in_loss if self.training and targets is not None else in_loss | (gate_probabilities > 0) | is_first
            pairs = needed.nonzero().T
        if torch.compiler.is_exporting():  # without bounds, the exporter works out one that overflows
            torch._check(pairs.shape[1] > 0)
            torch._check(pairs.shape[1] < 2**31)
        indices = pairs.unbind()
        values = score_values(*indices)
        losses = gates.new_zeros(gates.shape[0])
        if targets is not None:
            losses = self._compute_losses(windows, gates, values, indices, targets)
            if self.training:  # nothing reads the choices, which would take a tenth of the step
                no_choices = pairs.new_zeros(*gates.shape, 0)
                return Tracked(losses, gate_probabilities, no_choices.float(), no_choices, no_choices)
        with torch.no_grad():
            best = self._top_choices(values, windows.ages[indices[0]])
        by_slot = (part.new_zeros(*gates.shape, CHOICES).index_put(indices, part) for part in best)
        return Tracked(losses, gate_probabilities, *by_slot)

    def _compute_losses(
        self, windows: Windows, gates: Tensor, values: ValueDistribution, pairs: tuple[Tensor, ...], targets: Tensor
    ) -> Tensor:
        labels, previous = targets.unbind()
        # Every value has a spelling, so no number reaches this width.
        by_value = values.by_value(values.named.shape[1] + windows.slots.value_of.shape[1], values.values >= 0)
        true = by_value.gather(1, labels[pairs].clamp(min=0)[:, None])[:, 0]
        true = torch.where(true > 0, true.clamp(min=1e-30), UNREACHABLE_PROBABILITY).log()
        true = torch.full_like(gates, LOG_ZERO).index_put(pairs, true)
        losses = carry_losses(gates, true.masked_fill(~slots_in_loss(labels, previous), LOG_ZERO), labels == previous)
        return (losses * (labels >= 0)).sum(1)

    def _top_choices(self, values: ValueDistribution, ages: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the `probabilities`, `choices` and `sources` of `Tracked`, for each pair."""
        most = values.named.shape[1]
        merged = torch.cat([values.by_value(most, values.is_known), values.spans * ~values.is_known], 1)
        probabilities, choices = pad(merged, (0, CHOICES)).topk(CHOICES)
        matches = values.is_known[:, None] & (values.values[:, None] == choices[..., None])
        shares = values.spans[:, None] * matches
        share, span = shares.max(2)
        # An older mention of a value that was named may be about something else, as with numbers.
        is_recent = ages.gather(1, span // (values.spans.shape[1] // ages.shape[1])) < 2
        is_source = (share > 0) & (is_recent | (2 * shares.sum(2) > probabilities))
        return probabilities, choices, torch.where(choices < most, span * is_source, choices - most)
