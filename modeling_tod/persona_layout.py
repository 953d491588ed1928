"""The indices of PersonaSparse's tokens. The host computes them, so that a device never has to."""

from collections.abc import Mapping
from functools import partial
from typing import TypedDict

import torch
from torch import Tensor

from ..configuration.persona import PersonaSparseConfig
from ..errors import UsageError
from .kernels.packing import align_width, pack_rows, stack_padded
from .kernels.token_loss import IGNORE

Inputs = Mapping[str, Tensor]


class PersonaLayout(TypedDict, total=False):
    """*Tokens* are the real ones, packed. *Indices* are into a flattened padded input, and *cells* into a flattened
    *grid*, the input of an attention call. A grid holds the number of each cell's sequence, and 0 for padding.
    """

    lengths: Tensor  # [sequences]: the encoder reads the contexts, then the personas
    indices: Tensor  # [tokens]
    positions: Tensor  # [tokens]
    cells: Tensor  # [tokens]
    grid: Tensor  # [rows, width]
    context_indices: Tensor  # [context tokens]: in `input_ids`
    memory_tokens: Tensor  # [contexts, keys]: a context's tokens, then those of its replies' personas, each part padded
    memory_personas: Tensor  # this and the next three are as in `PersonaSparseEncoderOutput`
    context_lengths: Tensor
    reply_personas: Tensor
    has_persona: Tensor
    reply_contexts: Tensor  # [replies]
    reply_indices: Tensor  # [reply tokens]
    reply_positions: Tensor  # [reply tokens]
    reply_cells: Tensor  # [reply tokens]
    reply_grid: Tensor  # [contexts, queries]: the replies to a context share its row, and so its memory
    lm_indices: Tensor  # [2, terms]: of a state, and of the token that it predicts
    lm_weights: Tensor  # [terms]: how many replies see that token


def _find_tokens(mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return each real token's index, its row, and its rank in that row, wherever the padding is."""
    rows, columns = mask.nonzero().T.contiguous()
    return rows * mask.shape[1] + columns, rows, _rank_in_rows(rows)


def _rank_in_rows(rows: Tensor) -> Tensor:
    return torch.arange(len(rows), device=rows.device) - torch.searchsorted(rows, rows)


def _check_positions(config: PersonaSparseConfig, positions: Tensor) -> Tensor:
    if (positions >= config.n_positions).any():
        raise UsageError(
            f"The text runs past the model's {config.n_positions} positions. `tokenizer.encode_dialogue` cuts "
            f"contexts to fit, and a reply can always have {config.windows['max_reply_length']} tokens."
        )
    return positions


def _get_mask(inputs: Inputs, prefix: str = "") -> Tensor:
    ids = inputs[f"{prefix}input_ids"]
    if ids.ndim != 2:
        raise UsageError(f"Expected {prefix}input_ids of shape [batch, length], not {list(ids.shape)}.")
    return inputs.get(f"{prefix}attention_mask", torch.ones_like(ids)) != 0


def _plan_sequences(config: PersonaSparseConfig, mask: Tensor) -> PersonaLayout:
    (indices, sequences, ranks), lengths = _find_tokens(mask), mask.sum(1)
    starts, rows, width = pack_rows(lengths.tolist())
    cells = lengths.new_tensor(starts)[sequences] + ranks
    grid = cells.new_zeros(rows * width).index_copy(0, cells, sequences).view(rows, width)
    return {
        "lengths": lengths,
        "indices": indices,
        "positions": _check_positions(config, ranks),
        "cells": cells,
        "grid": grid,
    }


@torch.compiler.disable
def plan_encoder(config: PersonaSparseConfig, inputs: Inputs) -> PersonaLayout:
    mask, arange = _get_mask(inputs), partial(torch.arange, device=inputs["input_ids"].device)
    personas = _get_mask(inputs, "persona_") if "persona_input_ids" in inputs else mask[:1, :0]
    rows = inputs.get("reply_contexts", arange(len(mask)))
    if "reply_personas" not in inputs and len(personas) not in (1, len(rows)):
        raise UsageError(f"Give one persona, or one for each of {len(rows)} replies, not {len(personas)}.")
    chosen = inputs.get("reply_personas", arange(len(rows)) % len(personas))
    layout, context_indices = _plan_sequences(config, stack_padded(mask, personas)), _find_tokens(mask)[0]

    _, owners, ranks = _find_tokens(personas)
    if config.persona_comes_first:
        layout["positions"][len(context_indices) :] -= personas.sum(1)[owners]
    reads = mask.new_zeros(len(mask), len(personas)).index_put((rows, chosen), mask.new_ones(()))[:, owners]
    if config.routing == "joint":  # a first token is an attention sink, and one softmax needs only one
        reads &= ranks > 0
    readers, read = reads.nonzero().T.contiguous()
    lengths, keys = mask.sum(1), (readers, _rank_in_rows(readers))
    widths = align_width(int(lengths.max())), align_width(int(reads.sum(1).max()))
    # Padding points at the tokens that follow, not all at one, whose gradient would be added up serially.
    memory = ((lengths.cumsum(0) - lengths)[:, None] + arange(sum(widths))) % len(layout["indices"])
    memory[:, widths[0] :][keys] = len(context_indices) + read
    return layout | {
        "context_indices": context_indices,
        "memory_tokens": memory,
        "memory_personas": rows.new_full((len(mask), widths[1]), -1).index_put(keys, owners[read]),
        "context_lengths": inputs.get("context_lengths", lengths[rows]).minimum(lengths[rows]),
        "reply_personas": chosen.clone(),
        "has_persona": personas.any(1)[chosen],
        "reply_contexts": rows.clone(),
    }


def _plan_replies(
    config: PersonaSparseConfig, real: Tensor, rows: Tensor, visible: Tensor, contexts: int, past: int | None
) -> PersonaLayout:
    if len(real) != len(rows):
        raise UsageError(f"Got {len(real)} replies for {len(rows)} contexts.")
    if (rows.diff() < 0).any():
        raise UsageError("reply_contexts must not decrease: put the replies to one context next to each other.")
    indices, replies, steps = _find_tokens(real)
    width = align_width(int(rows[replies].bincount(minlength=1).max())) if past is None else real.shape[1]
    cells = rows[replies] * width + _rank_in_rows(rows[replies])
    positions = steps + (past or 0) + visible[replies] * (config.routing == "joint")
    return {
        "reply_indices": indices,
        "reply_positions": _check_positions(config, positions),
        "reply_cells": cells,
        "reply_grid": cells.new_zeros(contexts * width).index_copy(0, cells, replies).view(contexts, width),
    }


def _plan_lm(inputs: Inputs, weights: Tensor) -> PersonaLayout:
    """Pair each labelled token, but for a row's first, with the state before it. `weights` go by row and rank."""
    indices, rows, ranks = _find_tokens(inputs.get("attention_mask", torch.ones_like(weights)))
    weights = weights[rows, ranks] * (inputs["lm_labels"].flatten()[indices] != IGNORE) * (ranks > 0)
    (scored,) = weights.nonzero(as_tuple=True)
    return {"lm_indices": torch.stack([indices[scored - 1], indices[scored]]), "lm_weights": weights[scored]}


@torch.compiler.disable
def plan(config: PersonaSparseConfig, inputs: Inputs, encoded: Inputs | None, past: int | None) -> PersonaLayout:
    """Plan the layout of `forward`'s arguments. `encoded` is the encoder's output, and `past` the cache's length."""
    labels, lm_labels, ids = (inputs.get(name) for name in ("labels", "lm_labels", "decoder_input_ids"))
    if ids is not None:
        real = _get_mask(inputs, "decoder_")[:, -ids.shape[1] :]
    elif labels is not None:  # a reply ends at its last label
        real = (labels != IGNORE).flip(1).cumsum(1).flip(1) > 0
    else:
        layout = _plan_sequences(config, _get_mask(inputs))
        return layout if lm_labels is None else layout | _plan_lm(inputs, torch.ones_like(lm_labels))
    is_shared = "reply_contexts" in (encoded or inputs)
    if past is not None and (is_shared or not inputs.get("decoder_attention_mask", real).all()):
        raise UsageError("A cache needs one unpadded reply for each context.")
    layout = PersonaLayout() if encoded else plan_encoder(config, inputs)
    known = encoded or layout
    visible, contexts = known["context_lengths"], len(known["memory_personas"])
    rows = known.get("reply_contexts", torch.arange(contexts, device=visible.device))
    layout |= _plan_replies(config, real, rows, visible, contexts, past)
    if lm_labels is not None:
        sees = torch.arange(lm_labels.shape[1], device=visible.device) < visible[:, None]
        layout |= _plan_lm(inputs, torch.zeros_like(lm_labels).index_add(0, rows, sees.long()))
    return layout
