"""What all trackers share: at each turn a gate keeps or writes each slot, and a value is named or copied."""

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
from ..kernels.token_loss import IGNORE
from ..layout import Layout, unpack
from ..losses.state import LOG_ZERO, carry_losses

NUM_AGES = 12  # older turns count alike
MIN_GATE_PROBABILITY = 0.02  # a gate below this writes nothing
UNREACHABLE_PROBABILITY = 1e-4  # stands for the probability of a true value that is neither known nor in the text


@dataclass
class TodBertDSTOutput(ModelOutput):
    """The paper's head gives `logits` [turns, slots, most values]. A tracker gives the others.

    `gates` [turns, slots] is the probability that a slot is written. `choices` [turns, slots, 4] numbers the likeliest
    values to write, and after the most values of any slot it numbers spans. `probabilities` goes with it, and `sources`
    numbers the span that each was read from, or is 0.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    gates: Tensor | None = None
    choices: Tensor | None = None
    probabilities: Tensor | None = None
    sources: Tensor | None = None


class Slots(NamedTuple):
    """What a head knows of the slots. A slot's values are numbered from `none`, and the first ones can be named."""

    value_vectors: Tensor  # [texts, hidden]
    vectors: Tensor  # [slots, hidden]: what each asks for
    value_rows: Tensor  # [slots, most values]: the row in `value_vectors` of each value that can be named, or -1
    value_of: Tensor  # [slots, spellings] from `Mentions`
    copies: Tensor  # [slots]: whether a span that spells no known value can be written
    services: Tensor  # [slots]: a slot sees those with the same number

    def only(self, numbers: Tensor) -> "Slots":
        return Slots(self.value_vectors, *(each.index_select(0, numbers) for each in self[1:]))

    @property
    def sizes(self) -> Tensor:
        """[slots, 1]: how many values can be named."""
        return (self.value_rows >= 0).sum(1, keepdim=True)


class SpanMatches(NamedTuple):
    """What each span is to each slot, as [windows, slots, tokens, longest]."""

    values: Tensor  # the number of the value that it spells, or -1
    is_known: Tensor  # the head may use that
    is_hidden: Tensor  # the value is known, and training pretends otherwise
    is_open: Tensor  # it can be written


class Windows(NamedTuple):
    """Rows of input, as a head sees them: one at a time on a CPU, and all together on the device path."""

    states: Tensor  # [windows, tokens, hidden]
    spans: Tensor  # [windows, tokens, longest] from `Mentions`, negated where training hides a value's spelling
    rows: Tensor  # [answers]: the window of each
    ages: Tensor  # [answers, tokens]: 0 and 1 in the exchange's user and system turns, 2 and 3 before; later ones < 0
    slots: Slots

    def of_answers(self, tensor: Tensor) -> Tensor:
        """[windows, ...] -> [answers, ...], or for a lone window [1, ...], which broadcasts."""
        return tensor.index_select(0, self.rows) if takes_device_path(tensor.device) else tensor

    def match_spans(self) -> SpanMatches:
        slots, spans = self.slots, self.spans[:, None]
        values = slots.value_of.T[self.spans.abs()].permute(0, 3, 1, 2)
        is_nameable = (values >= 0) & (values < slots.sizes[..., None])
        is_open = (spans != NO_SPAN) & (is_nameable | slots.copies[:, None, None])
        return SpanMatches(values, is_nameable & (spans > 0), is_nameable & (spans < 0), is_open)


class ValueDistribution(NamedTuple):
    """Q, what would be written, for some pairs of an answer and a slot. A pair's `named` and `spans` sum to 1."""

    named: Tensor  # [pairs, most values]
    spans: Tensor  # [pairs, spans]
    values: Tensor  # [pairs, spans]: the value that a span spells, or -1
    is_known: Tensor  # [pairs, spans]: whether the head was told so

    def by_value(self, width: int, counted: Tensor) -> Tensor:
        """[pairs, width]: each value's probability, with that of its `counted` spans."""
        named = pad(self.named, (0, width - self.named.shape[1]))
        return named.scatter_add(1, self.values * counted, self.spans * counted)


# Gives Q for some answers, each with the slot of that number.
ScoreValues = Callable[[Tensor, Tensor], ValueDistribution]


class Tracked(NamedTuple):
    """For each answer. `choices` numbers a slot's values, and after the most values of any slot it numbers spans."""

    losses: Tensor  # [answers]
    gates: Tensor  # [answers, slots]
    probabilities: Tensor  # [answers, slots, CHOICES]
    choices: Tensor  # [answers, slots, CHOICES]
    sources: Tensor  # [answers, slots, CHOICES]: the span that a choice was read from, or 0

    def among(self, count: int, numbers: Tensor) -> "Tracked":
        """With room for `count` slots, of which these have the given numbers. The others are never written."""
        wide = (each.new_zeros(each.shape[0], count, *each.shape[2:]).index_copy(1, numbers, each) for each in self[1:])
        return Tracked(self.losses, *wide)

    def as_output(self, has_labels: bool) -> TodBertDSTOutput:
        loss = self.losses.mean() if has_labels else None
        return TodBertDSTOutput(loss, None, self.gates, self.choices, self.probabilities, self.sources)


def stack_targets(batch: Mapping[str, Tensor]) -> Tensor | None:
    """Return [2, answers, slots]: the labels and the previous labels, if the batch has labels."""
    return (
        torch.stack([batch["labels"], batch.get("previous_labels", 0 * batch["labels"])]) if "labels" in batch else None
    )


def writable(labels: Tensor, previous: Tensor) -> Tensor:
    """[answers, slots]: where the loss reads what would be written, which is for a slot that is set or was."""
    return (labels != IGNORE) & ((labels != 0) | (previous != 0))


class CarryingHead(nn.Module):
    """A tracker supplies `score`."""

    def score(self, windows: Windows) -> tuple[Tensor, ScoreValues]:
        """[answers, slots] logits that a slot is written and not kept, and what would be written."""
        raise NotImplementedError

    def track(
        self,
        states: Tensor,
        layout: Layout,
        spans: Tensor,
        slots: Slots,
        targets: Tensor | None = None,
        leads: Tensor | None = None,
    ) -> Tracked:
        """`spans` is padded like the batch. `targets` is [2, answers, slots]: labels and previous labels.

        `leads` [answers, slots] is added to the gates' logits. Where it is `LOG_ZERO` for all of a window's answers,
        it must be so for a whole service, whose slots a CPU then skips.
        """
        rows, now = layout["answer_rows"], layout["answer_ages"]
        if takes_device_path(states.device):
            then = unpack(layout["ages"], layout, spans.shape)[rows]
            ages = (now[:, None] - then).masked_fill(then == 0, -1)
            windows = Windows(unpack(states, layout, spans.shape), spans, rows, ages, slots)
            return self._track(windows, targets, leads, layout.get("write_pairs"))
        lengths, counts, each_window = layout["lengths"].tolist(), rows.bincount().tolist(), []
        parts = zip(
            states.split(lengths),
            spans.flatten(0, 1)[layout["indices"]].split(lengths),
            layout["ages"].split(lengths),
            now.split(counts),
            [None] * len(counts) if targets is None else targets.split(counts, 1),
            [None] * len(counts) if leads is None else leads.split(counts),
            strict=True,
        )
        for own, own_spans, then, now, own_targets, own_leads in parts:
            window = Windows(own[None], own_spans[None], 0 * now, now[:, None] - then, slots)
            if own_leads is None:
                each_window.append(self._track(window, own_targets))
                continue
            is_asked = (own_leads > LOG_ZERO).any(0)
            numbers = (is_asked | ~is_asked.any()).nonzero()[:, 0]
            own_targets = None if own_targets is None else own_targets[..., numbers]
            tracked = self._track(window._replace(slots=slots.only(numbers)), own_targets, own_leads[:, numbers])
            each_window.append(tracked.among(own_leads.shape[1], numbers))
        return Tracked(*map(torch.cat, zip(*each_window, strict=True)))

    def _track(
        self, windows: Windows, targets: Tensor | None, leads: Tensor | None = None, written: Tensor | None = None
    ) -> Tracked:
        gates, score_values = self.score(windows)
        gates = gates if leads is None else gates + leads
        opening = gates.detach().sigmoid()
        opening = opening * (opening >= MIN_GATE_PROBABILITY)
        # Q is worked out only where it can matter: for the loss, and outside training for an open gate.
        learnt = torch.zeros_like(gates, dtype=torch.bool) if targets is None else writable(targets[0], targets[1])
        if written is None or not self.training:
            # ONNX Runtime cannot reshape an empty tensor, so each answer's first slot is always among them.
            is_first = torch.arange(gates.shape[1], device=gates.device) == 0
            written = (
                (learnt if self.training and targets is not None else learnt | (opening > 0) | is_first).nonzero().T
            )
        if torch.compiler.is_exporting():
            torch._check(written.shape[1] > 0)
        pairs = written.unbind()
        options = score_values(*pairs)
        losses = gates.new_zeros(gates.shape[0])
        if targets is not None:
            losses = self._losses(windows, gates, options, pairs, targets)
        with torch.no_grad():
            best = self._best(options, windows.ages[pairs[0]])
        return Tracked(
            losses, opening, *(part.new_zeros(*gates.shape, CHOICES).index_put(pairs, part) for part in best)
        )

    def _losses(
        self, windows: Windows, gates: Tensor, options: ValueDistribution, pairs: tuple[Tensor, ...], targets: Tensor
    ) -> Tensor:
        labels, previous = targets.unbind()
        # Every value has a spelling, so no number reaches this width.
        by_value = options.by_value(options.named.shape[1] + windows.slots.value_of.shape[1], options.values >= 0)
        true = by_value.gather(1, labels[pairs].clamp(min=0)[:, None])[:, 0]
        true = torch.where(true > 0, true.clamp(min=1e-30), UNREACHABLE_PROBABILITY).log()
        true = torch.full_like(gates, LOG_ZERO).index_put(pairs, true)
        losses = carry_losses(gates, true.masked_fill(~writable(labels, previous), LOG_ZERO), labels == previous)
        return (losses * (labels != IGNORE)).sum(1)

    def _best(self, options: ValueDistribution, ages: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The `probabilities`, `choices` and `sources` of `Tracked`, for each pair."""
        most = options.named.shape[1]
        merged = torch.cat([options.by_value(most, options.is_known), options.spans * ~options.is_known], 1)
        probabilities, choices = pad(merged, (0, CHOICES)).topk(CHOICES)
        spells = options.is_known[:, None] & (options.values[:, None] == choices[..., None])
        shares = options.spans[:, None] * spells
        share, span = shares.max(2)
        # An older mention of a value that was named may be about something else, as with numbers.
        is_recent = ages.gather(1, span // (options.spans.shape[1] // ages.shape[1])) < 2
        is_source = (share > 0) & (is_recent | (2 * shares.sum(2) > probabilities))
        return probabilities, choices, torch.where(choices < most, span * is_source, choices - most)
