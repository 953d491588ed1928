"""Scores what a turn writes to each slot, straight from the tokens' states.

A slot's vector is turned into a few probes, and a probe's product with a token's state is evidence. Each way to write
the slot gets a logit from that evidence, and they all compete with keeping it, whose logit is 0.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, normalize, pad
from transformers import initialization as init

from ...configuration.tasks import TodBertDSTConfig
from ..losses.state import IMPOSSIBLE
from .carrying import AGES, Options, OptionsOf, Slots, Windows

# What each probe looks for. Those from `_CLEARS` to `_RECALLS` are triggers: any token of the exchange may fire one.
_STARTS, _STARTED, _ENDS, _TOPIC, _CLEARS, _WAIVES, _NAMES, _RECALLS, _PRIOR = range(9)
_PROBES = 9
_EVIDENCE_SCALE = 8.0  # evidence starts as this many times a cosine
_COSINE_SCALE = 20.0
_SHARED = 0.7  # of a service's mean vector is taken from its slots', which leaves what tells them apart


class SpanScorer(nn.Module):
    def __init__(self, config: TodBertDSTConfig) -> None:
        super().__init__()
        width, self.longest = config.hidden_size, config.max_value_length
        self.probes = nn.Linear(width, _PROBES * width)
        self.biases = nn.Linear(width, 5 + AGES + self.longest)  # triggers, a known value, a span's age and length
        self.name, self.recall = nn.Linear(width, width), nn.Linear(width, width)
        self.topic_ages = nn.Parameter(torch.empty(AGES))
        self.rivalry = nn.Parameter(torch.empty(1))

    def init_own_weights(self) -> None:
        """Slots start by seeking words like their own, and nearly always keep their values."""
        width, ages = self.name.in_features, torch.arange(AGES)
        seeks = torch.tensor([probe in (_STARTS, _TOPIC, _WAIVES, _NAMES, _RECALLS) for probe in range(_PROBES)])
        init.copy_(self.probes.weight, (seeks[:, None, None] * torch.eye(width)).flatten(0, 1) / 2)
        for weight in (self.biases.weight, self.name.weight, self.recall.weight):
            init.zeros_(weight)
        triggers_and_known = torch.tensor([-12.0, -9, -9, -7, 8])
        spans = [-11 - 0.3 * ages - (ages % 2), -0.3 * torch.arange(self.longest)]
        init.copy_(self.biases.bias, torch.cat([triggers_and_known, *spans]) / 5)
        init.copy_(self.topic_ages, -0.3 * ages / 5)
        init.constant_(self.rivalry, 0.1)

    def forward(self, windows: Windows) -> tuple[Tensor, OptionsOf]:
        """As `CarryingHead.score`."""
        slots, ages, width = windows.slots, windows.ages, windows.states.shape[2]
        together = (slots.services[:, None] == slots.services).to(slots.vectors.dtype)
        vectors = layer_norm(slots.vectors - _SHARED * together @ slots.vectors / together.sum(1, True), [width])
        probes = self.probes(vectors).unflatten(1, (_PROBES, width))
        triggers, known, by_age, by_length = (5 * self.biases(vectors / 25).float()).split(
            [4, 1, AGES, self.longest], 1
        )
        states = layer_norm(windows.states, [width])
        evidence = torch.einsum("sph,wth->pwst", probes[:, :_PRIOR], states).float() * _EVIDENCE_SCALE / width

        # All that a span's score takes from its end and its spelling. No turn changes it.
        spelt = windows.match_spans()
        tails = pad(evidence[_ENDS], (0, self.longest - 1)).unfold(2, self.longest, 1)
        tails = (tails + by_length[:, None] + known[..., None] * spelt.is_known).masked_fill(~spelt.is_open, IMPOSSIBLE)

        # From here on tensors are [answers, slots, tokens], or broadcast to that.
        starts, started, _, topic, *fired = map(windows.of_answers, evidence)
        states, any_tail = windows.of_answers(states), windows.of_answers(tails.logsumexp(3))
        age = ages.clamp(0, AGES - 1)
        is_later, is_now = (ages < 0)[:, None], ((ages >= 0) & (ages < 2))[:, None]
        fired = [each.masked_fill(~is_now, IMPOSSIBLE) for each in fired]
        clears, waives, names, recalls = (torch.stack([each.logsumexp(2) for each in fired], 2) + triggers).unbind(2)
        names = names.masked_fill(slots.sizes[:, 0] == 2, IMPOSSIBLE)
        naming, recalling = (each.softmax(2).to(states.dtype) @ states for each in fired[2:])

        # A span of an earlier exchange is written if this one recalls it, as in "that sounds good" or "the same day".
        fits = (self.recall(recalling) @ states.mT).float() * _EVIDENCE_SCALE / width
        heads = torch.where(is_now, starts, started + fits + recalls[..., None]) + by_age[:, age].transpose(0, 1)
        # Words of this exchange that suit another slot of the service are less likely to be this one's value.
        others = together.float() - torch.eye(together.shape[0], device=together.device)
        with torch.autocast("cpu" if heads.is_meta else heads.device.type, enabled=False):  # fp16 would overflow
            rivals = (others @ ((heads + any_tail).clamp(max=30).exp() * is_now)).log1p()
        heads = (heads - 5 * self.rivalry * rivals).masked_fill(is_later, IMPOSSIBLE)
        ways = torch.stack([clears, waives, names, (heads + any_tail).logsumexp(2)], 2)
        lately = (5 * self.topic_ages[age][:, None]).float().masked_fill(is_later, IMPOSSIBLE).softmax(2)

        def options_of(answers: Tensor, numbers: Tensor) -> Options:
            rows, visible = windows.rows[answers], ~is_later[answers].mT
            values, is_known, is_hidden, is_open = (each[rows, numbers] for each in spelt)
            values = values.masked_fill(~(visible & is_open), -1).flatten(1)
            words = naming[answers, numbers]
            name = words + self.name(words) + probes[numbers, _PRIOR] / 4
            named = _named(slots, numbers, name, values * (visible & is_hidden).flatten(1))
            special = ways[answers, numbers]
            spans = (heads[answers, numbers][..., None] + tails[rows, numbers]).flatten(1)
            logits = torch.cat([special[:, :2], special[:, 2:3] + named[:, 2:], spans], 1)
            named, spans = logits.softmax(1).split([named.shape[1], spans.shape[1]], 1)
            return Options(named, spans, values, (visible & is_known).flatten(1))

        return ways.logsumexp(2) + (lately * topic).sum(2), options_of


def _named(slots: Slots, numbers: Tensor, name: Tensor, hidden: Tensor) -> Tensor:
    """[pairs, most values]: the log probabilities of a slot's own values, but for those that `hidden` numbers."""
    value_rows = slots.value_rows[numbers]
    cosines = (normalize(name) @ slots.value_vectors.T).gather(1, value_rows.clamp(min=0)).float()
    is_special = torch.arange(value_rows.shape[1], device=value_rows.device) < 2
    scores = (_COSINE_SCALE * cosines).masked_fill(is_special | (value_rows < 0), IMPOSSIBLE).log_softmax(1)
    return scores.scatter(1, hidden, IMPOSSIBLE)
