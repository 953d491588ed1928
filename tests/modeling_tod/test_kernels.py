import pytest
import torch
from torch.testing import assert_close

from todkit.modeling_tod.kernels.attention import jagged_attention, looped_attention
from todkit.modeling_tod.kernels.dropout import Dropout, dropout

QUERIES, KEYS = [2, 1, 4], [5, 3, 4]


def plain_attention(query, key, value):
    owner_of_query, owner_of_key = (torch.arange(3).repeat_interleave(torch.tensor(n)) for n in (QUERIES, KEYS))
    scores = torch.einsum("qhd,khd->hqk", query, key) / query.shape[-1] ** 0.5
    scores = scores.masked_fill((owner_of_query[:, None] != owner_of_key).to(query.device), -torch.inf)
    return torch.einsum("hqk,khd->qhd", scores.softmax(-1), value)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize(("kernel", "rate"), [(looped_attention, 0), (looped_attention, 1e-9), (jagged_attention, 0)])
def test_ragged_attention_equals_masked_attention(kernel, rate, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    inputs = [torch.randn(sum(n), 2, 8, device=device, requires_grad=True) for n in (QUERIES, KEYS, KEYS)]
    ours, plain = kernel(*inputs, QUERIES, KEYS, rate), plain_attention(*inputs)
    assert_close(ours, plain)
    assert_close(*(torch.autograd.grad(mixed.square().sum(), inputs) for mixed in (ours, plain)), atol=1e-4, rtol=1e-4)


def test_attention_dropout_varies_the_output_but_not_its_mean():
    inputs = [torch.randn(sum(n), 2, 8) for n in (QUERIES, KEYS, KEYS)]
    draws = torch.stack([looped_attention(*inputs, QUERIES, KEYS, 0.3) for _ in range(1000)])
    assert draws.std(0).mean() > 0.1
    assert_close(draws.mean(0), plain_attention(*inputs), atol=0.15, rtol=0)


def test_dropout_drops_independently_at_its_rate_and_scales_the_rest():
    ones = torch.ones(999, 1001, requires_grad=True)
    result = dropout(ones, 0.1)
    result.sum().backward()
    dropped = (result == 0).flatten().float()
    assert dropped.mean() == pytest.approx(0.1, abs=0.001)
    assert (dropped[1:] * dropped[:-1]).mean() == pytest.approx(0.01, abs=0.0005)
    assert result.unique().tolist() == pytest.approx([0, 1 / 0.9], rel=1e-4)
    assert_close(ones.grad, result)


def test_dropout_follows_the_torch_seed_and_rests_in_evaluation():
    layer, ones = Dropout(0.5), torch.ones(100)
    torch.manual_seed(3)
    first, second = layer(ones), layer(ones)
    torch.manual_seed(3)
    assert layer(ones).equal(first)
    assert not first.equal(second)
    assert layer.eval()(ones).equal(ones)
