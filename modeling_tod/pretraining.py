"""TOD-BERT with its pre-training losses."""

from dataclasses import dataclass
from typing import ClassVar, cast

import torch
from torch import Tensor, nn
from transformers import initialization as init
from transformers.utils import ModelOutput, can_return_tuple

from ..configuration.todbert import TodBertConfig
from ..errors import UsageError
from .backbones.encoder import Inputs
from .heads.masked_lm import MLM_HEAD_PREFIX, MaskedLMHead
from .heads.ranking import plan_pairs, ranking_loss, split_vectors
from .kernels.packing import stack_padded, tensor_arguments
from .kernels.token_loss import IGNORE
from .layout import Layout, plan, pool, unpack
from .losses.pretraining import anchor_loss
from .todbert import Batch, PlannedBatch, TodBertModel, TodBertPreTrainedModel, select_input


@dataclass
class TodBertPreTrainingOutput(ModelOutput):
    """`loss` is the weighted sum of the other losses, each a mean. `logits` is [batch, length, vocabulary]."""

    loss: Tensor | None = None
    logits: Tensor | None = None
    mlm_loss: Tensor | None = None
    rcl_loss: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    attentions: tuple[Tensor, ...] | None = None
    context_vectors: Tensor | None = None
    response_vectors: Tensor | None = None
    anchor_loss: Tensor | None = None


class TodBertForPreTraining(TodBertPreTrainedModel):
    """The encoder with its pre-training losses.

    The masked-language-model loss (MLM) has it guess hidden words. The response contrastive loss (RCL) has it rank
    each context's true response above the others in the batch.
    """

    auto_classes: ClassVar = {
        "AutoModel": "TodBertModel",
        "AutoModelForMaskedLM": "TodBertForPreTraining",
        "AutoModelForPreTraining": "TodBertForPreTraining",
    }
    # True while the MLM head is one that `from_backbone` initialized, which does not know word frequencies yet.
    has_new_head = False

    def __init__(self, config: TodBertConfig) -> None:
        super().__init__(config)
        self.bert = TodBertModel(config)
        self.cls = nn.ModuleDict({"predictions": MaskedLMHead(config, self.get_input_embeddings().embedding_dim)})
        self._tied_weights_keys = {
            f"{MLM_HEAD_PREFIX}decoder.weight": f"bert.{self.bert.embedding_weight_name}",
            f"{MLM_HEAD_PREFIX}decoder.bias": f"{MLM_HEAD_PREFIX}bias",
        }
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, MaskedLMHead):
            init.zeros_(module.bias)

    @property
    def mlm_head(self) -> MaskedLMHead:
        return cast(MaskedLMHead, self.cls["predictions"])

    def get_output_embeddings(self) -> nn.Linear:
        return self.mlm_head.decoder

    def set_output_embeddings(self, new_embeddings: nn.Linear) -> None:
        self.mlm_head.decoder = new_embeddings
        self.mlm_head.bias = new_embeddings.bias

    @torch.no_grad()
    def set_word_prior(self, counts: Tensor) -> None:
        """Start the output bias at the log frequency of each word, which gradient steps take very long to reach."""
        self.mlm_head.decoder.bias.copy_(((counts + 0.1) / (counts + 0.1).sum()).log())
        self.has_new_head = False

    def planned(self, batch: Batch) -> PlannedBatch:
        if (ids := batch.get("anchor_input_ids")) is None:
            return super().planned(batch)
        layout = plan(self.config, ids, batch.get("anchor_attention_mask"), None, 0 * ids)
        return super().planned(batch) | {"anchor_layout": layout}

    def plan_layout(self, batch: Batch, as_padded: bool = False) -> Layout:
        tokens = select_input(batch.get("input_ids"), batch.get("inputs_embeds"))
        masked = batch.get("labels", tokens.new_full(tokens.shape[:2], IGNORE)) != IGNORE
        masked = masked & (batch["attention_mask"] != 0) if "attention_mask" in batch else masked
        layout = plan_pairs(self.config, batch, masked, as_padded)
        layout["mlm_indices"] = masked.flatten().nonzero()[:, 0]
        return layout

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        position_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        labels: Tensor | None = None,
        response_input_ids: Tensor | None = None,
        response_attention_mask: Tensor | None = None,
        skip_logits: bool | None = None,
        output_hidden_states: bool | None = None,
        output_attentions: bool | None = None,
        turn_mask: Tensor | None = None,
        return_vectors: bool = False,
        layout: Layout | None = None,
        anchor_input_ids: Tensor | None = None,
        anchor_attention_mask: Tensor | None = None,
        anchor_vectors: Tensor | None = None,
        anchor_layout: Layout | None = None,
    ) -> TodBertPreTrainingOutput:
        """Encode contexts, and compute each loss whose targets are given.

        Args:
            labels: [batch, length], the true id at masked positions and -100 elsewhere. Gives `mlm_loss`.
            response_input_ids: [batch or more, length]. Row i answers context i, and further rows are extra negatives.
                Gives `rcl_loss`.
            skip_logits: Compute only what the losses read. The default in training mode when there is a loss.
            turn_mask: [batch, length], 1 at the marker of each turn that ends a context, for several in a row.
            return_vectors: Give `context_vectors` and `response_vectors` in place of `rcl_loss`.
            anchor_input_ids, anchor_vectors: Single utterances, and the vectors that they should keep. Together they
                give `anchor_loss`.
            layout, anchor_layout: From `planned`.
        """
        tokens, responses = select_input(input_ids, inputs_embeds), response_input_ids
        if responses is not None and (input_ids is None or position_ids is not None):
            raise UsageError("Ranking responses (RCL) needs input_ids, and takes no position_ids.")
        flags, (count, width) = self.bert.output_flags(output_hidden_states, output_attentions), tokens.shape[:2]
        if layout is None or flags:
            layout = self.plan_layout(tensor_arguments(locals()), as_padded=bool(flags))
        if skip_logits is None:
            skip_logits = self.training and (labels is not None or responses is not None)
        if not skip_logits:
            layout = layout.copy()
            del layout["output_tokens"]
        rows = tokens if responses is None else stack_padded(tokens, responses)
        if token_type_ids is not None and responses is not None:
            token_type_ids = stack_padded(token_type_ids, 0 * responses)
        states, inner = self.bert.encode(Inputs(rows, token_type_ids, position_ids), layout, None, **flags)

        losses, outputs = {}, {}
        if labels is not None:
            masked = states.index_select(0, layout["requested_tokens"])
            losses["mlm_loss"] = self.mlm_head(masked, labels.flatten()[layout["mlm_indices"]])
        contexts, replies = split_vectors(pool(states, self.bert.project(states, layout)), rows.shape[0] - count)
        if return_vectors:
            outputs = {"context_vectors": contexts, "response_vectors": replies}
        elif responses is not None:
            losses["rcl_loss"] = ranking_loss(self.config, contexts, replies, layout)
        if anchor_input_ids is not None and anchor_vectors is not None:
            vectors = self.bert.embed(anchor_input_ids, anchor_attention_mask, layout=anchor_layout)
            losses["anchor_loss"] = anchor_loss(vectors, anchor_vectors)
        if not skip_logits:
            logits = self.mlm_head(unpack(states, layout, rows.shape)[:count, :width])
            if attention_mask is not None:
                logits.masked_fill_(attention_mask[..., None] == 0, 0)
            outputs["logits"] = logits
        terms = [self.loss_weights[name] * value for name, value in losses.items()]
        return TodBertPreTrainingOutput(
            loss=torch.stack(terms).sum() if terms else None,
            hidden_states=tuple(state[:count, :width] for state in inner.get("hidden_states", ())) or None,
            attentions=tuple(each[:count, :, :width, :width] for each in inner.get("attentions", ())) or None,
            **losses,
            **outputs,
        )

    @property
    def loss_weights(self) -> dict[str, float]:
        return {f"{name}_loss": getattr(self.config, f"{name}_weight") for name in ("mlm", "rcl", "anchor")}
