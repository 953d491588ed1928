import pytest
import torch
from hypothesis import given
from hypothesis.strategies import integers, lists
from torch.nn.functional import scaled_dot_product_attention
from torch.testing import assert_close

from todkit.modeling_tod.kernels.attention import group_runs, looped_attention
from todkit.modeling_tod.kernels.block_attention import block_attention, plan_blocks
from todkit.modeling_tod.kernels.dropout import Dropout, dropout
from todkit.modeling_tod.kernels.exponentials import exp, logsumexp
from todkit.modeling_tod.kernels.packing import pack_rows

QUERIES, KEYS = [2, 1, 1, 0, 4], [5, 3, 3, 2, 4]
SEEN = torch.tensor([2, 5, 3, 3, 1, 1, 3, 4])


def plain_attention(query, key, value, seen=None):
    owner_of_query, owner_of_key = (torch.arange(5).repeat_interleave(torch.tensor(n)) for n in (QUERIES, KEYS))
    visible = owner_of_query[:, None] == owner_of_key
    if seen is not None:
        visible &= torch.cat([torch.arange(length) for length in KEYS]) < seen[:, None]
    scores = torch.einsum("qhd,khd->hqk", query, key) / query.shape[-1] ** 0.5
    return torch.einsum("hqk,khd->qhd", scores.masked_fill(~visible, -torch.inf).softmax(-1), value)


@pytest.mark.parametrize("seen", [None, SEEN])
@pytest.mark.parametrize("rate", [0, 1e-9])
def test_looped_attention_equals_masked_attention(rate, seen):
    inputs = [torch.randn(sum(n), 2, 8, requires_grad=True) for n in (QUERIES, KEYS, KEYS)]
    runs = group_runs(QUERIES, KEYS, seen)
    ours, plain = looped_attention(*inputs, runs, rate), plain_attention(*inputs, seen)
    assert len(runs) == 4
    assert_close(ours, plain)
    assert_close(looped_attention(*(each.detach() for each in inputs), runs, rate), plain)
    assert_close(*(torch.autograd.grad(mixed.square().sum(), inputs) for mixed in (ours, plain)), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("lengths", [[1], [64], [3, 0, 150, 1, 7, 70], [5] * 40])
@pytest.mark.parametrize("exchange", [11, 1000])
@pytest.mark.parametrize("every", [1, 3])
def test_block_attention_equals_masked_attention(lengths, exchange, every):
    lengths = torch.tensor(lengths)
    keys, ends = torch.arange(lengths.sum()), lengths.cumsum(0).repeat_interleave(lengths)
    starts = ends - lengths.repeat_interleave(lengths)
    starts, ends = starts[::every], ends.minimum(keys + exchange - (keys - starts) % exchange)[::every]
    inputs = [torch.randn(len(each), 2, 8).double().requires_grad_() for each in (starts, keys, keys)]
    visible = (starts[:, None] <= keys) & (keys < ends[:, None])
    plain = scaled_dot_product_attention(*(each.transpose(0, 1) for each in inputs), visible).transpose(0, 1)
    blocks = plan_blocks(starts, ends, torch.float64)
    ours, upstream = block_attention(*inputs, blocks), torch.randn_like(plain)
    assert_close(ours, plain)
    assert_close(block_attention(*(each.detach() for each in inputs), blocks), plain)
    assert_close(*(torch.autograd.grad(mixed, inputs, upstream) for mixed in (ours, plain)))


def test_exponentials_equal_those_of_torch_with_gradients():
    values = torch.tensor([[-1e4, -1e4, -1e4], [-1e4, 30, 2], [0.5, -3, 0.5]], dtype=torch.float64, requires_grad=True)
    for ours, plain in ((exp(values), values.exp()), (logsumexp(99 * values, 1), (99 * values).logsumexp(1))):
        assert_close(ours, plain)
        assert_close(*(torch.autograd.grad(each.sum(), values) for each in (ours, plain)))


def test_attention_dropout_varies_the_output_but_not_its_mean():
    inputs = [torch.randn(sum(n), 2, 8) for n in (QUERIES, KEYS, KEYS)]
    draws = torch.stack([looped_attention(*inputs, group_runs(QUERIES, KEYS), 0.3) for _ in range(1000)])
    assert draws.std(0).mean() > 0.1
    assert_close(draws.mean(0), plain_attention(*inputs), atol=0.15, rtol=0)


@given(lists(integers(0, 70), min_size=1, max_size=30))
def test_sequences_that_share_rows_neither_overlap_nor_cross_an_end(lengths):
    starts, rows, width = pack_rows(lengths)
    cells = [cell for start, length in zip(starts, lengths, strict=True) for cell in range(start, start + length)]
    assert len(set(cells)) == sum(lengths) and max(cells, default=0) < rows * width
    assert all(start % width + length <= width for start, length in zip(starts, lengths, strict=True))
    assert (rows - 1) * width <= 2 * sum(lengths)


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
