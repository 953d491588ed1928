"""Attention for mixed precision on a CPU: a block of queries at a time, over only the keys that the block sees.

Half-precision matrix products are compiled anew for each shape. Blocks have few shapes, and take no notice of where a
sequence ends, so that many short sequences share a call and a turn-causal one skips its masked half.
"""

from typing import NamedTuple, Protocol

import torch
from torch import Tensor
from torch.nn.functional import pad

_QUERIES = 64  # in a block
_KEY_STEP = 32  # a block's number of keys is a multiple of this


class Block(NamedTuple):
    keys: slice
    bias: Tensor  # [queries, keys]: 0, or -inf for a key that the query does not see


def plan_blocks(starts: Tensor, ends: Tensor, dtype: torch.dtype) -> list[Block]:
    """Return the blocks for queries of which each sees the keys from its start to before its end."""
    filled = torch.arange(len(starts) + -len(starts) % _QUERIES).clamp(max=len(starts) - 1).view(-1, _QUERIES, 1)
    blocks = []
    for start, end in zip(starts[filled], ends[filled], strict=True):
        first, last = int(start.min()), int(end.max())
        keys = torch.arange(first, last + (first - last) % _KEY_STEP)
        bias = torch.where((start <= keys) & (keys < end), 0.0, -torch.inf).to(dtype)
        blocks.append(Block(slice(first, first + len(keys)), bias))
    return blocks


def _by_head(packed: Tensor, tokens: slice, count: int) -> Tensor:
    """[all tokens, heads, d] -> [heads, count, d], filled up with zeros. Strides would double a product's time."""
    part = packed[tokens].transpose(0, 1)
    return (part if part.shape[1] == count else pad(part, (0, 0, 0, count - part.shape[1]))).contiguous()


class _AttentionContext(Protocol):
    saved_tensors: tuple[Tensor, ...]
    needs_input_grad: tuple[bool, ...]
    blocks: list[Block]
    key_count: int

    def save_for_backward(self, *tensors: Tensor) -> None: ...


class _BlockAttention(torch.autograd.Function):
    """Autograd would fill a gradient of all the keys for each block's slice of them."""

    @staticmethod
    def forward(ctx: _AttentionContext, query: Tensor, key: Tensor, value: Tensor, blocks: list[Block]) -> Tensor:
        mixed, saved = [], []
        for number, (keys, bias) in enumerate(blocks):
            q = _by_head(query, slice(number * _QUERIES, (number + 1) * _QUERIES), _QUERIES)
            k, v = _by_head(key, keys, bias.shape[1]), _by_head(value, keys, bias.shape[1])
            weights = q.bmm(k.mT).add_(bias).softmax(2)
            mixed.append(weights.bmm(v).transpose(0, 1))
            if any(ctx.needs_input_grad):
                saved += [q, k, v, weights]
        ctx.save_for_backward(*saved)
        ctx.blocks, ctx.key_count = blocks, len(key)
        return torch.cat(mixed)[: len(query)]

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: _AttentionContext, gradient: Tensor) -> tuple[Tensor | None, ...]:
        saved, of_queries = ctx.saved_tensors, []
        of_key, of_value = gradient.new_zeros(2, ctx.key_count + _KEY_STEP, *gradient.shape[1:])
        for number, (keys, _) in enumerate(ctx.blocks):
            q, k, v, weights = saved[4 * number : 4 * number + 4]
            of_mixed = _by_head(gradient, slice(number * _QUERIES, (number + 1) * _QUERIES), _QUERIES)
            of_scores = torch._softmax_backward_data(of_mixed.bmm(v.mT), weights, 2, weights.dtype)
            of_queries.append(of_scores.bmm(k).transpose(0, 1))
            of_key[keys].add_(of_scores.mT.bmm(q).transpose(0, 1))
            of_value[keys].add_(weights.mT.bmm(of_mixed).transpose(0, 1))
        return torch.cat(of_queries)[: len(gradient)], of_key[: ctx.key_count], of_value[: ctx.key_count], None


def block_attention(query: Tensor, key: Tensor, value: Tensor, blocks: list[Block]) -> Tensor:
    """Each query attends to the keys that `plan_blocks` gave it. Tensors are [tokens, heads, d]."""
    return _BlockAttention.apply(query * query.shape[2] ** -0.5, key, value, blocks)
