"""The equations of TOD-BERT's task heads and of the tracker, as pure functions."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, logsigmoid, normalize

# Stands for log 0 where -inf would make a gradient NaN.
LOG_ZERO = -1e4


def slot_value_scores(projected: Tensor, value_vectors: Tensor, value_rows: Tensor) -> Tensor:
    """S_ji = cos(G_j(F(X)), F(v_ji)), as [turns, slots, most values], with -inf where a slot has no value i.

    `projected` [turns, slots, hidden] holds G_j(F(X)). `value_rows` [slots, most values] holds the row of each F(v_ji)
    in `value_vectors`, or -1.
    """
    values = normalize(value_vectors)[value_rows.clamp(min=0)]
    scores = torch.einsum("tsh,svh->tsv", normalize(projected, dim=-1), values)
    return scores.masked_fill(value_rows < 0, -torch.inf)


def dst_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Return the cross-entropy over each slot's values, summed over slots and averaged over turns. -100 is ignored."""
    return cross_entropy(logits.flatten(0, 1), labels.flatten(), reduction="sum") / labels.shape[0]


def carry_losses(gates: Tensor, written: Tensor, unchanged: Tensor) -> Tensor:
    """−log[(1 − g)·1[v_t = v_(t−1)] + g·Q(v_t)]: a slot is right if it is rightly kept, or if its value is written.

    `gates` holds the logits of g, `written` log Q(v_t), and `unchanged` the indicator.
    """
    return -torch.logaddexp(logsigmoid(-gates).masked_fill(~unchanged, LOG_ZERO), logsigmoid(gates) + written)
