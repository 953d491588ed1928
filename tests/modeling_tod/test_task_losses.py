import math

import pytest
import torch

from todkit.inference.beliefs import carry
from todkit.modeling_tod.losses.state import carry_losses, dst_loss, slot_value_scores


def test_slot_value_scores_are_cosines_within_each_slot():
    projected = torch.tensor([[[3.0, 4.0], [0.0, 2.0]]])
    values = torch.tensor([[2.0, 0.0], [0.0, 5.0], [-3.0, -4.0], [1.0, 1.0]])
    rows = torch.tensor([[0, 1, 2], [3, -1, -1]])
    expected = torch.tensor([[[0.6, 0.8, -1.0], [math.sqrt(0.5), -math.inf, -math.inf]]])
    torch.testing.assert_close(slot_value_scores(projected, values, rows), expected)


def test_dst_loss_sums_over_slots_and_averages_over_turns():
    logits = torch.tensor([[[1.0, 3.0], [1.0, 0.0]], [[1.0, 1.0], [5.0, 1.0]]]).log()
    loss = dst_loss(logits, torch.tensor([[1, 0], [0, -100]]))
    assert loss.item() == pytest.approx(-(math.log(0.75) + math.log(1) + math.log(0.5)) / 2)


def test_a_kept_slot_may_also_be_written_and_a_changed_one_must():
    gates, written = torch.tensor([0.2, 0.2]).logit(), torch.tensor([0.5, 0.5]).log()
    losses = carry_losses(gates, written, torch.tensor([True, False]))
    assert losses.tolist() == pytest.approx([-math.log(0.8 + 0.1), -math.log(0.1)])


def test_carry_mixes_the_old_belief_with_what_is_written():
    belief = carry({"none": 0.5, "north": 0.5}, 0.4, {"north": 0.25, "south": 0.75})
    assert belief == pytest.approx({"none": 0.3, "north": 0.4, "south": 0.3})
