"""The indices of a batch's tokens, turns and answers. The host computes them, so that a device never has to."""

from typing import NamedTuple, NotRequired, TypedDict

import torch
from torch import Tensor
from torch.utils._pytree import tree_map

from ..configuration.todbert import TodBertConfig
from ..errors import UsageError
from .kernels.packing import pack_rows, scatter


class Layout(TypedDict):
    """*Tokens* are the real tokens of a padded batch, row after row. An *answer* is a turn that gets a vector.

    The *grid* is the input of a masked attention call: rows of *cells*, into which several sequences may be packed.
    """

    lengths: Tensor  # [batch]
    indices: Tensor  # [tokens]: in the flattened batch
    positions: Tensor  # [tokens]: position ids, from 0
    key_counts: Tensor  # [tokens]: how many of its sequence's tokens each one attends to
    ages: Tensor  # [tokens]: 2 for each exchange so far, less 1 outside a user turn
    cells: Tensor  # [tokens]: indices in the flattened grid
    grid: Tensor  # [3, rows, width]: each cell's token, its sequence counted from 1, and its key count; 0 for padding
    answer_rows: Tensor  # [answers]: each one's row in the batch
    answer_ages: Tensor  # [answers]: the age of the user turn that ends the answer's exchange
    pooled: Tensor  # [2, pairs]: an answer, and a token that is pooled into its vector
    pooled_counts: Tensor  # [answers]
    output_tokens: NotRequired[Tensor]  # the only tokens whose final states are needed
    requested_tokens: NotRequired[Tensor]  # those of them that `read_mask` marks
    mlm_indices: NotRequired[Tensor]  # of the masked tokens, in the flattened labels
    response_groups: NotRequired[Tensor]  # [responses]: equal responses share a group id
    write_pairs: NotRequired[Tensor]  # [2, pairs]: an answer, and a slot that the tracker learns to write there
    shared_tokens: NotRequired[Tensor]  # [tokens]: indices among the tokens of a pass that several heads share
    projected: NotRequired[Tensor]  # [answers, hidden]: the answers' vectors after the dense layers


class Turns(NamedTuple):
    """The turn structure of a padded batch."""

    exchange: Tensor  # [batch, length]: counted from 1 in each row
    in_user_turn: Tensor  # [batch, length]
    rows: Tensor  # [answers]
    columns: Tensor  # [answers]: of the answered turn's marker
    pooled: Tensor  # [answers, length]


def find_turns(config: TodBertConfig, input_ids: Tensor, real: Tensor, turn_mask: Tensor) -> Turns:
    """Find turns from their markers, with operators that ONNX can trace.

    `turn_mask` marks the markers of the turns to answer, and a row with no mark answers its last. The exchanges are
    those of `dialogue.exchanges`, and `[CLS]` is a turn of the first.
    """
    rank = real.long().cumsum(1) - 1
    is_first = real & (rank == 0)
    markers = (config.usr_token_id, config.sys_token_id)
    is_user, is_system = (real & (input_ids == (-1 if marker is None else marker)) for marker in markers)
    opens = is_first | is_user | is_system
    turn = opens.long().cumsum(1)

    def in_turn(marks: Tensor, back: int) -> Tensor:
        of_turn = torch.zeros_like(turn).scatter_add(1, (turn - 1).clamp(min=0), marks.long())
        return of_turn.gather(1, (turn - 1 - back).clamp(min=0)) > 0

    continues = (rank == 1) | (is_user & in_turn(is_system, 1) & ~is_first)
    marked = real & (turn_mask != 0)
    column = torch.ones_like(turn).cumsum(1) - 1
    last = column == (column * opens.long()).max(1, keepdim=True)[0]
    rows, columns = (marked | (last & ~marked.any(1, keepdim=True))).nonzero().unbind(1)
    if config.pooling == "cls" and not config.turn_causal:
        pooled = is_first[rows]
    else:  # under turn-causal attention [CLS] sees only the first exchange, so the turn's own marker stands in for it
        pooled = (turn[rows] == turn[rows, columns][:, None]) & (opens if config.pooling == "cls" else real)[rows]
    return Turns((opens & ~continues).long().cumsum(1), in_turn(is_user, 0), rows, columns, pooled)


@torch.compiler.disable
def plan(
    config: TodBertConfig,
    tokens: Tensor,
    attention_mask: Tensor | None = None,
    turn_mask: Tensor | None = None,
    read_mask: Tensor | None = None,
    as_padded: bool = False,
) -> Layout:
    """Plan the layout of a padded batch of ids or embeddings, on their device. Embeddings count as one turn.

    With `as_padded`, or on a backbone that cannot be packed, the grid is the batch as it is.
    """
    if None in (config.usr_token_id, config.sys_token_id) and (config.pooling != "cls" or config.turn_causal):
        raise UsageError("last_turn pooling and turn_causal need the tokenizer's usr_token_id and sys_token_id.")
    real = (tokens.new_ones(tokens.shape[:2]) if attention_mask is None else attention_mask).cpu() != 0
    if real.ndim != 2 or real.shape != tokens.shape[:2] or not real.numel():
        raise UsageError(f"Expected token ids and a mask of one shape, [batch, length], not {list(real.shape)}.")
    lengths, width = real.sum(1), real.shape[1]
    if (longest := int(lengths.max())) > config.max_position_embeddings:
        raise UsageError(
            f"A sequence has {longest} tokens and the model takes {config.max_position_embeddings}. "
            "`tokenizer.encode_dialogue` drops the oldest ones."
        )
    ids = torch.full(real.shape, -2) if tokens.is_floating_point() else tokens.cpu()
    turns = find_turns(config, ids, real, torch.zeros_like(real) if turn_mask is None else turn_mask.cpu())
    sequence, column = real.nonzero().unbind(1)
    indices, token = sequence * width + column, torch.arange(len(sequence))
    first = (lengths.cumsum(0) - lengths)[sequence]

    exchange = turns.exchange.flatten()[indices]
    order = sequence * (width + 1) + exchange
    key_counts = torch.searchsorted(order, order, right=True) - first if config.turn_causal else lengths[sequence]
    cells, shape = indices, tuple(real.shape)
    if config.packed and not as_padded:
        starts, rows, row_width = pack_rows(lengths.tolist())
        cells, shape = torch.tensor(starts)[sequence] + token - first, (rows, row_width)
    grid = token.new_zeros(3, shape[0] * shape[1]).index_copy_(1, cells, torch.stack([token, sequence + 1, key_counts]))

    answers, columns = turns.pooled.nonzero().unbind(1)
    pooled = torch.searchsorted(indices, turns.rows[answers] * width + columns)
    layout: Layout = {
        "lengths": lengths,
        "indices": indices,
        # BERT numbers a row's padding too, and the other encoders only its tokens.
        "positions": column.contiguous() if config.backbone_settings is None else token - first,
        "key_counts": key_counts,
        "ages": 2 * exchange - (~turns.in_user_turn).flatten()[indices].long(),
        "cells": cells.clone(),
        "grid": grid.unflatten(1, shape),
        "answer_rows": turns.rows.contiguous(),
        "answer_ages": 2 * turns.exchange[turns.rows, turns.columns],
        "pooled": torch.stack([answers, pooled]),
        "pooled_counts": turns.pooled.sum(1).clamp(min=1),
    }
    if read_mask is not None:
        marked = read_mask.cpu().flatten()[indices] != 0
        layout["requested_tokens"], layout["output_tokens"] = token[marked], token[marked.index_fill(0, pooled, True)]
    return tree_map(lambda tensor: tensor.to(tokens.device, non_blocking=True), layout)


def pool(states: Tensor, layout: Layout) -> Tensor:
    """Return each answer's vector."""
    return layout["projected"] if "projected" in layout else mean_pool(states, layout)


def mean_pool(states: Tensor, layout: Layout) -> Tensor:
    """Average the pooled tokens' states: [tokens, hidden] -> [answers, hidden]."""
    (answers, tokens), counts = layout["pooled"].unbind(), layout["pooled_counts"]
    wide = states.index_select(0, tokens).to(torch.promote_types(states.dtype, torch.float32))
    sums = wide.new_zeros(counts.shape[0], wide.shape[1]).index_add(0, answers, wide)
    return (sums / counts[:, None]).to(states.dtype)


def unpack(packed: Tensor, layout: Layout, shape: torch.Size) -> Tensor:
    """Pad [tokens, ...] back to [batch, length, ...], with zeros."""
    return scatter(packed, layout["indices"], shape[:2])
