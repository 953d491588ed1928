from math import exp, log

import pytest
import torch
from torch.nn.functional import cross_entropy, linear
from torch.testing import assert_close

from todkit.modeling_tod.kernels.token_loss import token_losses
from todkit.modeling_tod.losses.pretraining import mlm_loss, rcl_loss, similarity_scores


def surprise(true, *others):
    return -log(exp(true) / (exp(true) + sum(map(exp, others))))


def test_mlm_loss_is_the_mean_surprise_at_the_true_words():
    features, weight = torch.tensor([[1.0, 0], [0, 2]]), torch.tensor([[1.0, 0], [0, 1], [1, 1]])
    loss = mlm_loss(features, weight, torch.tensor([0, 0, -0.5]), torch.tensor([0, 2]))
    assert loss.item() == pytest.approx((surprise(1, 0, 0.5) + surprise(1.5, 0, 2)) / 2)


def test_rcl_loss_ranks_each_row_and_with_symmetry_each_true_column():
    scores = torch.tensor([[2.0, 1, 0], [3, 4, 5]])
    rows, columns = (surprise(2, 1, 0) + surprise(4, 3, 5)) / 2, (surprise(2, 3) + surprise(4, 1)) / 2
    assert rcl_loss(scores).item() == pytest.approx(rows)
    assert rcl_loss(scores, symmetric=True).item() == pytest.approx((rows + columns) / 2)
    without_twin = rcl_loss(scores, response_groups=torch.tensor([7, 8, 7]))
    assert without_twin.item() == pytest.approx((surprise(2, 1) + surprise(4, 3, 5)) / 2)


def test_only_cosines_are_divided_by_the_temperature():
    contexts, responses = torch.tensor([[3.0, 4]]), torch.tensor([[2.0, 0], [0, -1]])
    assert similarity_scores(contexts, responses, "dot", 0.1).tolist() == [[6, -4]]
    assert_close(similarity_scores(contexts, responses, "cosine", 0.1), torch.tensor([[6.0, -8]]))


@pytest.mark.parametrize("scale", [1, 300])
def test_token_losses_equal_cross_entropy_with_gradients(scale):
    inputs = [(scale * torch.randn(shape)).double().requires_grad_() for shape in ((6, 4), (9, 4), (9,))]
    targets, upstream = torch.randint(9, (6,)), torch.randn(6).double()
    fused, plain = token_losses(*inputs, targets), cross_entropy(linear(*inputs), targets, reduction="none")
    assert_close(fused, plain)
    assert_close(*(torch.autograd.grad(losses, inputs, upstream) for losses in (fused, plain)))


@pytest.mark.parametrize("scale", [1, 16])
def test_token_losses_under_mixed_precision_are_as_near_as_bf16_allows(scale):
    inputs = [(scale * torch.randint(-1, 2, shape)).float().requires_grad_() for shape in ((6, 4), (900, 4))]
    inputs.append(torch.zeros(900, requires_grad=True))  # bf16 holds these logits exactly
    targets, upstream = torch.randint(900, (6,)), torch.randn(6)
    with torch.autocast("cpu"):
        fused = token_losses(*inputs, targets)
    plain = cross_entropy(linear(*inputs), targets, reduction="none")
    assert_close(fused, plain, atol=0.005, rtol=0)
    for ours, true in zip(*(torch.autograd.grad(each, inputs, upstream) for each in (fused, plain)), strict=True):
        assert (ours - true).norm() < 0.02 * true.norm()
