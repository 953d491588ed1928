"""The masked-language-model head."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from transformers.activations import ACT2FN

from ...configuration.todbert import TodBertConfig
from ..kernels.token_loss import mean_or_zero
from ..losses.pretraining import mlm_loss

MLM_HEAD_PREFIX = "cls.predictions."


class MaskedLMHead(nn.Module):
    """Its weights have BERT's names on every backbone, and only the biases that the backbone's own head has."""

    def __init__(self, config: TodBertConfig, embedding_dim: int) -> None:
        super().__init__()
        stock = config.backbone_settings or {}
        dense = nn.Linear(config.hidden_size, embedding_dim, bias=bool(stock.get("classifier_bias", True)))
        norm = nn.LayerNorm(embedding_dim, eps=config.layer_norm_eps, bias=bool(stock.get("norm_bias", True)))
        self.transform = nn.ModuleDict({"dense": dense, "LayerNorm": norm})
        self.activation = ACT2FN[config.hidden_act]
        self.decoder = nn.Linear(embedding_dim, config.vocab_size)
        self.bias = nn.Parameter(torch.zeros(config.vocab_size))

    def forward(self, states: Tensor, targets: Tensor | None = None) -> Tensor:
        """Return the logits of [..., hidden] states or, with a target for each of [tokens, hidden], their loss."""
        features = self.transform["LayerNorm"](self.activation(self.transform["dense"](states)))
        if targets is None:
            return self.decoder(features)
        decoder = self.decoder
        if type(decoder) is nn.Linear and decoder.weight.device == decoder.bias.device == features.device:
            return mlm_loss(features, decoder.weight, decoder.bias, targets)
        # A decoder that is offloaded, quantized or adapted has its weights only while it is called.
        return mean_or_zero(cross_entropy(decoder(features).float(), targets, reduction="none"))
