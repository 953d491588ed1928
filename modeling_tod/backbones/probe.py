"""Find out how an unfamiliar encoder can be run, by comparing our outputs with its own."""

from contextlib import suppress

import torch
from torch.nn.utils.rnn import pad_sequence

from ...configuration.todbert import TodBertConfig
from ...errors import UsageError
from ..layout import plan
from .encoder import BERT_SHAPED, Backbone, Inputs

_PROBE_LENGTH = 300  # longer than a local attention window


@torch.no_grad()
def choose_packing(name: str, config: TodBertConfig, backbone: Backbone) -> None:
    """Set `config.packed` to whether sequences can share a row. Refuse a backbone that is exact in neither way."""
    if backbone.kind in BERT_SHAPED:
        return
    generator, length = torch.Generator().manual_seed(0), min(config.max_position_embeddings, _PROBE_LENGTH)
    special = {config.pad_token_id, config.usr_token_id, config.sys_token_id}
    tokens = torch.tensor([token for token in range(min(config.vocab_size, 2000)) if token not in special])
    rows = [tokens[torch.randint(len(tokens), (size,), generator=generator)] for size in (length, 7, 5)]
    # A later exchange follows, which the first one must not see.
    later = torch.tensor([config.sys_token_id, tokens[-1]] * config.turn_causal, dtype=torch.long)
    given = [rows[0], *(torch.cat([row, later]) for row in rows[1:])]
    ids = pad_sequence(given, batch_first=True, padding_value=config.pad_token_id or 0)
    mask = pad_sequence([torch.ones_like(row) for row in given], batch_first=True)

    for config.packed in (True, False):
        # These errors are how a model rejects a mask's shape.
        with suppress(AssertionError, IndexError, RuntimeError, TypeError, ValueError):
            states = backbone.encode_tokens(config, Inputs(ids), plan(config, ids, mask)).split(mask.sum(1).tolist())
            ours = torch.cat([each[: len(row)] for each, row in zip(states, rows, strict=True)])
            stock = torch.cat([backbone.stock(row[None], torch.ones_like(row)[None])[0][0] for row in rows])
            if torch.allclose(ours, stock, atol=1e-3, rtol=1e-3):
                return
    need = "turn-causal attention. Use --turn_causal false, or choose" if config.turn_causal else "padding. Choose"
    raise UsageError(f"{name}, of type {backbone.kind!r}, gives other outputs under {need} another encoder.")
