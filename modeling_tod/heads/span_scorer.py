"""Score what a turn writes to each slot, directly from the token states.

A slot's embedding is projected to a few probes, and a probe's dot product with a token's state is *evidence*. Each way
to write the slot gets a logit from that evidence, and they all compete with keeping its value, whose logit is 0.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, normalize, pad
from transformers import initialization as init

from ...configuration.dst import TodBertDSTConfig
from ..kernels.device import takes_device_path
from ..kernels.exponentials import exp, logsumexp
from ..kernels.packing import gather
from ..losses.state import LOG_ZERO
from .carryover import NUM_AGES, ScoreValues, Slots, ValueDistribution, Windows

START_PROBE, EARLIER_START_PROBE, END_PROBE, TOPIC_PROBE = range(4)
NONE_PROBE, DONTCARE_PROBE, NAME_PROBE, RECALL_PROBE = range(4, 8)  # triggers: any token of the exchange may fire one
PRIOR_PROBE, NUM_PROBES = 8, 9
_EVIDENCE_SCALE = 8.0  # at initialization, evidence is this many times a cosine
_COSINE_SCALE = 20.0
_SERVICE_MEAN_SHARE = 0.7  # subtract 0.7 x the service's mean from each slot embedding


class SpanScorer(nn.Module):
    def __init__(self, config: TodBertDSTConfig) -> None:
        super().__init__()
        width, self.max_length = config.hidden_size, config.max_value_length
        self.probes = nn.Linear(width, NUM_PROBES * width)
        self.biases = nn.Linear(width, 5 + NUM_AGES + self.max_length)  # 4 triggers, a known value, ages and lengths
        self.name, self.recall = nn.Linear(width, width), nn.Linear(width, width)
        self.topic_ages = nn.Parameter(torch.empty(NUM_AGES))
        self.rivalry = nn.Parameter(torch.empty(1))

    def init_own_weights(self) -> None:
        """Initialize so that a slot looks for words like its own, and nearly always keeps its value."""
        width, ages = self.name.in_features, torch.arange(NUM_AGES)
        identity_probes = (START_PROBE, TOPIC_PROBE, DONTCARE_PROBE, NAME_PROBE, RECALL_PROBE)
        is_identity = torch.tensor([probe in identity_probes for probe in range(NUM_PROBES)])
        init.copy_(self.probes.weight, (is_identity[:, None, None] * torch.eye(width)).flatten(0, 1) / 2)
        for weight in (self.biases.weight, self.name.weight, self.recall.weight):
            init.zeros_(weight)
        triggers_and_known = torch.tensor([-12.0, -9, -9, -7, 8])
        spans = [-11 - 0.3 * ages - (ages % 2), -0.3 * torch.arange(self.max_length)]
        init.copy_(self.biases.bias, torch.cat([triggers_and_known, *spans]) / 5)
        init.copy_(self.topic_ages, -0.3 * ages / 5)
        init.constant_(self.rivalry, 0.1)

    def forward(self, windows: Windows) -> tuple[Tensor, ScoreValues]:
        """Return the gate logits and a function that scores values. See `CarryoverHead.score`."""
        slots, ages, width = windows.slots, windows.ages, windows.states.shape[2]
        same_service = (slots.services[:, None] == slots.services).to(slots.vectors.dtype)
        service_part = _SERVICE_MEAN_SHARE * same_service @ slots.vectors / same_service.sum(1, True)
        vectors = layer_norm(slots.vectors - service_part, [width])
        probes = self.probes(vectors).unflatten(1, (NUM_PROBES, width))
        biases = 5 * self.biases(vectors / 25).float()
        triggers, known, by_age, by_length = biases.split([4, 1, NUM_AGES, self.max_length], 1)
        states = layer_norm(windows.states, [width])
        evidence = torch.einsum("sph,wth->pwst", probes[:, :PRIOR_PROBE], states).float() * _EVIDENCE_SCALE / width

        # The part of a span's score that its end and its text give, which is the same at every turn.
        matches = windows.match_spans()
        end_scores = pad(evidence[END_PROBE], (0, self.max_length - 1)).unfold(2, self.max_length, 1)
        end_scores = end_scores + by_length[:, None] + known[..., None] * matches.is_known
        end_scores = end_scores.masked_fill(~matches.is_open, LOG_ZERO)

        # From here on tensors are [answers, slots, tokens], or broadcast to that.
        starts, earlier_starts, _, topic, *trigger_scores = map(windows.per_answer, evidence)
        states, end_total = windows.per_answer(states), windows.per_answer(logsumexp(end_scores, 3))
        age = ages.clamp(0, NUM_AGES - 1)
        is_later, is_now = (ages < 0)[:, None], ((ages >= 0) & (ages < 2))[:, None]
        trigger_scores, trigger_states = _keep_exchanges(trigger_scores, states, is_now)
        triggers = torch.stack([logsumexp(each, 2) for each in trigger_scores], 2) + triggers
        none, dontcare, names, recalls = triggers.unbind(2)
        names = names.masked_fill(slots.sizes[:, 0] == 2, LOG_ZERO)
        naming, recalling = (each.softmax(2).to(states.dtype) @ trigger_states for each in trigger_scores[2:])

        # A span of an earlier exchange is written if this one recalls it, as in "that sounds good" or "the same day".
        recall_scores = (self.recall(recalling) @ states.mT).float() * _EVIDENCE_SCALE / width
        start_scores = torch.where(is_now, starts, earlier_starts + recall_scores + recalls[..., None])
        start_scores = start_scores + by_age[:, age].transpose(0, 1)
        # Words of this exchange that suit another slot of the service are less likely to be this one's value.
        others = same_service.float() - torch.eye(same_service.shape[0], device=same_service.device)
        with torch.autocast("cpu" if states.is_meta else states.device.type, enabled=False):  # fp16 would overflow
            rivals = (others @ (exp((start_scores + end_total).clamp(max=30)) * is_now)).log1p()
        start_scores = (start_scores - 5 * self.rivalry * rivals).masked_fill(is_later, LOG_ZERO)
        write_scores = torch.stack([none, dontcare, names, logsumexp(start_scores + end_total, 2)], 2)
        recency = (5 * self.topic_ages[age][:, None]).float().masked_fill(is_later, LOG_ZERO).softmax(2)

        def score_values(answers: Tensor, numbers: Tensor) -> ValueDistribution:
            rows, visible = windows.rows[answers], ~is_later[answers].mT
            values, is_known, is_hidden, is_open = (each[rows, numbers] for each in matches)
            values = values.masked_fill(~(visible & is_open), -1).flatten(1)
            words = naming[answers, numbers]
            name = words + self.name(words) + probes[numbers, PRIOR_PROBE] / 4
            named = _score_named_values(slots, numbers, name, values * (visible & is_hidden).flatten(1))
            special = write_scores[answers, numbers]
            spans = (start_scores[answers, numbers][..., None] + end_scores[rows, numbers]).flatten(1)
            logits = torch.cat([special[:, :2], special[:, 2:3] + named[:, 2:], spans], 1)
            named, spans = logits.softmax(1).split([named.shape[1], spans.shape[1]], 1)
            return ValueDistribution(named, spans, values, (visible & is_known).flatten(1))

        return write_scores.logsumexp(2) + (recency * topic).sum(2), score_values


def _keep_exchanges(scores: list[Tensor], states: Tensor, is_now: Tensor) -> tuple[list[Tensor], Tensor]:
    """Mask the scores outside each answer's exchange. A CPU also drops most of those tokens, and their states."""
    if not takes_device_path(states.device):
        width = int(is_now.sum(2).max())
        tokens = is_now.int().argmax(2).clamp(max=is_now.shape[2] - width) + torch.arange(width)
        scores = [gather(each[0].T, tokens).mT for each in scores]
        states, is_now = gather(states[0], tokens), is_now.gather(2, tokens[:, None])
    return [each.masked_fill(~is_now, LOG_ZERO) for each in scores], states


def _score_named_values(slots: Slots, numbers: Tensor, name: Tensor, hidden: Tensor) -> Tensor:
    """Return [pairs, most values] log probabilities of a slot's values, without those that `hidden` indexes."""
    value_rows = slots.value_rows[numbers]
    cosines = (normalize(name) @ slots.value_vectors.T).gather(1, value_rows.clamp(min=0)).float()
    is_special = torch.arange(value_rows.shape[1], device=value_rows.device) < 2
    scores = (_COSINE_SCALE * cosines).masked_fill(is_special | (value_rows < 0), LOG_ZERO).log_softmax(1)
    return scores.scatter(1, hidden, LOG_ZERO)
