"""TOD-BERT's encoder on padded batches. Unlike the packed one it never reads a value in Python, so it can be traced."""

import torch
from torch import Tensor, nn

from ..modeling_tod.bert_layers import Layer
from ..modeling_tod.todbert import TodBertModel


class PaddedEncoder(nn.Module):
    """Computes `TodBertModel.embed` with that model's own weights, for inference."""

    def __init__(self, bert: TodBertModel) -> None:
        super().__init__()
        self.config, self.embeddings, self.layers = bert.config, bert.embeddings, bert.encoder.layer

    def forward(self, input_ids: Tensor, attention_mask: Tensor, turn_mask: Tensor) -> Tensor:
        """Three of [batch, length] -> [answers, hidden]. Turns, exchanges and answers are those of `TurnLayout`."""
        config, real, rank = self.config, attention_mask != 0, attention_mask.cumsum(1) - 1
        is_first = real & (rank == 0)
        is_user, is_system = (real & (input_ids == marker) for marker in (config.usr_token_id, config.sys_token_id))
        opens = is_first | is_user | is_system
        turn = opens.long().cumsum(1)

        visible = real[:, None, :]  # [batch, queries, keys]
        if config.turn_causal:
            system_turns = torch.where(is_system, turn, -1)
            after_system = (turn[:, :, None] - 1 == system_turns[:, None, :]).any(2)
            continues = (rank == 1) | (is_user & after_system)
            exchange = (opens & ~continues).long().cumsum(1)
            visible = visible & (exchange[:, :, None] >= exchange[:, None, :])
        bias = torch.where(visible, 0.0, torch.finfo(torch.float32).min)[:, None]

        hidden = self._embed(input_ids)
        for layer in self.layers:
            hidden = self._transform(layer, hidden, bias)

        marked = real & (turn_mask != 0)
        last = opens & (turn == turn[:, -1:])
        rows, columns = (marked | (last & ~marked.any(1, keepdim=True))).nonzero().unbind(1)
        if config.pooling == "cls" and not config.turn_causal:
            pooled = is_first[rows]
        else:
            pooled = (turn[rows] == turn[rows, columns][:, None]) & (opens if config.pooling == "cls" else real)[rows]
        weights = pooled.float()  # [answers, length]
        return (weights[:, None] @ hidden[rows])[:, 0] / weights.sum(1, keepdim=True)

    def _embed(self, input_ids: Tensor) -> Tensor:
        parts = self.embeddings
        positions = parts.position_embeddings(torch.arange(input_ids.shape[1], device=input_ids.device))
        return parts.LayerNorm(parts.word_embeddings(input_ids) + parts.token_type_embeddings.weight[0] + positions)

    def _transform(self, layer: Layer, hidden: Tensor, bias: Tensor) -> Tensor:
        attention, heads = layer.attention["self"], self.config.num_attention_heads
        size, (batch, length) = self.config.hidden_size // heads, hidden.shape[:2]
        query, key, value = (
            attention.get_submodule(name)(hidden).reshape(batch, length, heads, size).transpose(1, 2)
            for name in ("query", "key", "value")
        )
        weights = (query @ key.transpose(2, 3) / size**0.5 + bias).softmax(-1)  # [batch, heads, length, length]
        attended = (weights @ value).transpose(1, 2).reshape(batch, length, heads * size)
        mixed = layer.attention["output"](attended, hidden)
        return layer.output(layer.activation(layer.intermediate["dense"](mixed)), mixed)
