"""The encoder and the heads as modules on padded batches, which read no value in Python, so that they can be traced."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.functional import normalize

from ..modeling_tod.heads.labels import LabelHead
from ..modeling_tod.layout import find_turns
from ..modeling_tod.task import Task
from ..modeling_tod.todbert import TodBertModel


class DenseEncoder(nn.Module):
    """Gives each answered turn's `embedding`, with a `label_head` its `logits`, and each token's `states`."""

    def __init__(self, bert: TodBertModel, label_head: LabelHead | None) -> None:
        super().__init__()
        self.bert, self.label_head = bert, label_head

    def forward(self, inputs: Sequence[Tensor]) -> dict[str, Tensor]:
        input_ids, attention_mask, turn_mask = inputs
        config, backbone, real = self.bert.config, self.bert.backbone, attention_mask != 0
        turns = find_turns(config, input_ids, real, turn_mask)
        counted = torch.ones_like(input_ids) if config.backbone_settings is None else real.long()
        positions = (counted.cumsum(1) - 1).clamp(min=0) + backbone.first_position
        if config.packed or config.turn_causal:
            exchange = turns.exchange if config.turn_causal else torch.zeros_like(input_ids)
            visible = real[:, None, :] & (exchange[:, :, None] >= exchange[:, None, :])
            states = backbone.forward_masked({"input_ids": input_ids, "position_ids": positions}, visible)[0]
        else:
            states = backbone.stock(input_ids, attention_mask)[0]
        weights = turns.pooled.float()
        vectors = torch.bmm(weights[:, None], states[turns.rows])[:, 0] / weights.sum(1, keepdim=True)
        vectors = self.bert.dense_layers(vectors) if config.dense_layers else vectors
        logits = {} if self.label_head is None else {"logits": self.label_head.logits(vectors, config)}
        return {
            "embedding": normalize(vectors) if config.similarity == "cosine" else vectors,
            **logits,
            "states": states,
        }


class DenseHead(nn.Module):
    """Runs a task's head on padded `states`. Its inputs have these `names`, and its tables are among them."""

    def __init__(self, task: Task, head: nn.Module, bert: TodBertModel, names: Sequence[str]) -> None:
        super().__init__()
        self.task, self.head, self.names = task, head, names
        self.dense_layers = getattr(bert, "dense_layers", nn.Identity())

    def forward(self, inputs: Sequence[Tensor]) -> dict[str, Tensor]:
        batch, config = dict(zip(self.names, inputs, strict=True)), self.task.config
        states = batch["states"]
        layout = {  # every cell counts as a token, and padding has the age 0
            "lengths": torch.ones(states.shape[:2], dtype=torch.long).sum(1),
            "indices": torch.arange(states.shape[0] * states.shape[1]),
            "ages": batch["ages"].flatten(),
            "pooled": batch["pooled"],
            "answer_rows": batch["answer_rows"],
            "answer_ages": batch["answer_ages"],
            "projected": self.dense_layers(batch["means"]),
        }
        tables = {name: batch[name] for name in self.task.tables}
        return dict(functional_call(self.head, tables, (states.flatten(0, 1), layout, config, batch)))
