"""BERT's layers on packed tokens. Parameters keep BERT's names, so stock classes read the weights."""

import torch
from torch import Tensor, nn
from transformers.activations import ACT2FN
from transformers.modeling_layers import GradientCheckpointingLayer

from ..configuration.todbert import TodBertConfig
from .backbones.turn_cache import GrowingRows
from .kernels.attention import attention_weights, by_sequence, ragged_attention
from .kernels.dropout import Dropout
from .kernels.packing import Packing


def turn_causal_masks(asking: Tensor, exchanges: Tensor, asking_lengths: list[int], lengths: list[int]) -> list[Tensor]:
    """For each sequence, [queries, keys]: whether the key's exchange is the query's own or an earlier one."""
    pairs = zip(asking.split(asking_lengths), exchanges.split(lengths), strict=True)
    return [queries[:, None] >= keys for queries, keys in pairs]


class Embeddings(nn.Module):
    def __init__(self, config: TodBertConfig) -> None:
        super().__init__()
        self.word_embeddings = nn.Embedding(config.vocab_size, config.hidden_size, padding_idx=config.pad_token_id)
        self.position_embeddings = nn.Embedding(config.max_position_embeddings, config.hidden_size)
        self.token_type_embeddings = nn.Embedding(config.type_vocab_size, config.hidden_size)
        self.LayerNorm = nn.LayerNorm(config.hidden_size, eps=config.layer_norm_eps)
        self.dropout = Dropout(config.hidden_dropout_prob)

    def forward(
        self, tokens: Tensor, packing: Packing, token_type_ids: Tensor | None, position_ids: Tensor | None
    ) -> Tensor:
        """Padded ids or word vectors -> [tokens, hidden]"""
        words = packing.pack(tokens) if tokens.is_floating_point() else self.word_embeddings(packing.pack(tokens))
        positions = packing.position if position_ids is None else packing.pack(position_ids)
        types = positions.new_zeros(1) if token_type_ids is None else packing.pack(token_type_ids)
        return self.dropout(
            self.LayerNorm(words + self.token_type_embeddings(types) + self.position_embeddings(positions))
        )


class AddAndNorm(nn.Module):
    def __init__(self, config: TodBertConfig, input_size: int) -> None:
        super().__init__()
        self.dense = nn.Linear(input_size, config.hidden_size)
        self.LayerNorm = nn.LayerNorm(config.hidden_size, eps=config.layer_norm_eps)
        self.dropout = Dropout(config.hidden_dropout_prob)

    def forward(self, update: Tensor, residual: Tensor) -> Tensor:
        return self.LayerNorm(residual + self.dropout(self.dense(update)))


class SelfAttention(nn.Module):
    def __init__(self, config: TodBertConfig) -> None:
        super().__init__()
        self.query = nn.Linear(config.hidden_size, config.hidden_size)
        self.key = nn.Linear(config.hidden_size, config.hidden_size)
        self.value = nn.Linear(config.hidden_size, config.hidden_size)
        self.dropout = Dropout(config.attention_probs_dropout_prob)
        self.heads = config.num_attention_heads

    def _split(self, projected: Tensor) -> Tensor:
        return projected.unflatten(1, (self.heads, -1))  # [tokens, heads, d]

    def forward(
        self,
        asking: Tensor,
        hidden: Tensor,
        asking_lengths: list[int],
        lengths: list[int],
        visible: list[Tensor] | None = None,
        past: tuple[GrowingRows, GrowingRows] | None = None,
    ) -> Tensor:
        query, key, value = map(self._split, (self.query(asking), self.key(hidden), self.value(hidden)))
        if past:
            key, value = past[0].extend(key), past[1].extend(value)
        mixed = ragged_attention(query, key, value, asking_lengths, lengths, self.dropout.rate, visible=visible)
        return mixed.flatten(1)

    def weights(self, hidden: Tensor, packing: Packing, exchanges: Tensor | None = None) -> Tensor:
        """The attention weights before dropout, as [batch, heads, width, width]."""
        lengths = packing.lengths
        queries, keys = (by_sequence(self._split(part(hidden)), lengths) for part in (self.query, self.key))
        visible = None if exchanges is None else turn_causal_masks(exchanges, exchanges, lengths, lengths)
        batch, width = packing.shape
        padded = hidden.new_zeros(batch, self.heads, width, width)
        for row, positions in enumerate(packing.position.split(lengths)):
            weights = attention_weights(queries[row], keys[row], visible=visible[row] if visible else None)
            padded[row][:, positions[:, None], positions] = weights.to(padded.dtype)
        return padded


class Layer(GradientCheckpointingLayer):
    def __init__(self, config: TodBertConfig) -> None:
        super().__init__()
        self.attention = nn.ModuleDict(
            {"self": SelfAttention(config), "output": AddAndNorm(config, config.hidden_size)}
        )
        self.intermediate = nn.ModuleDict({"dense": nn.Linear(config.hidden_size, config.intermediate_size)})
        self.activation = ACT2FN[config.hidden_act]
        self.output = AddAndNorm(config, config.intermediate_size)

    def forward(
        self,
        hidden: Tensor,
        packing: Packing,
        read: Tensor | None = None,
        exchanges: Tensor | None = None,
        past: tuple[GrowingRows, GrowingRows] | None = None,
    ) -> Tensor:
        """[tokens, hidden] -> the same, or only the rows that the mask `read` marks. All rows serve as keys.

        `exchanges` makes attention turn-causal. It covers the tokens whose keys and values are in `past`, too.
        """
        asking, asking_lengths, lengths, visible = hidden, packing.lengths, packing.lengths, None
        if read is not None:
            asking, asking_lengths = hidden[read], packing.sequence[read].bincount(minlength=len(lengths)).tolist()
        if exchanges is not None:
            own, lengths = exchanges[len(exchanges) - len(hidden) :], [len(exchanges)] if past else lengths
            visible = turn_causal_masks(own if read is None else own[read], exchanges, asking_lengths, lengths)
        attended = self.attention["self"](asking, hidden, asking_lengths, lengths, visible, past)
        mixed = self.attention["output"](attended, asking)
        return self.output(self.activation(self.intermediate["dense"](mixed)), mixed)


class VocabularyHead(nn.Module):
    """BERT's masked-language-model head. `features` stops short of the projection onto the vocabulary."""

    def __init__(self, config: TodBertConfig) -> None:
        super().__init__()
        self.transform = nn.ModuleDict(
            {
                "dense": nn.Linear(config.hidden_size, config.hidden_size),
                "LayerNorm": nn.LayerNorm(config.hidden_size, eps=config.layer_norm_eps),
            }
        )
        self.activation = ACT2FN[config.hidden_act]
        self.decoder = nn.Linear(config.hidden_size, config.vocab_size)
        self.bias = nn.Parameter(torch.zeros(config.vocab_size))

    def features(self, hidden: Tensor) -> Tensor:
        return self.transform["LayerNorm"](self.activation(self.transform["dense"](hidden)))

    def forward(self, hidden: Tensor) -> Tensor:
        return self.decoder(self.features(hidden))
