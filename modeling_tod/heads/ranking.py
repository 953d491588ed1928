"""The head that compares contexts with responses, in pre-training and in response selection."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from transformers.utils import ModelOutput

from ...configuration.todbert import TodBertConfig
from ...errors import UsageError
from ..kernels.packing import group_equal_rows, stack_padded
from ..layout import Layout, plan, pool
from ..losses.pretraining import rcl_loss, similarity_scores


def plan_pairs(config: TodBertConfig, batch: Mapping[str, Tensor], read_mask: Tensor, as_padded: bool) -> Layout:
    """Plan one pass over a batch's contexts and then its responses. `read_mask` describes the contexts."""
    contexts, turn_mask = batch["input_ids" if "input_ids" in batch else "inputs_embeds"], batch.get("turn_mask")
    if (responses := batch.get("response_input_ids")) is None:
        return plan(config, contexts, batch.get("attention_mask"), turn_mask, read_mask, as_padded)
    response_mask = batch.get("response_attention_mask", torch.ones_like(responses))
    mask = stack_padded(batch.get("attention_mask", torch.ones_like(contexts)), response_mask)
    turn_mask = None if turn_mask is None else stack_padded(turn_mask.long(), 0 * responses)
    read_mask = stack_padded(read_mask.long(), 0 * responses)
    layout = plan(config, stack_padded(contexts, responses), mask, turn_mask, read_mask, as_padded)
    layout["response_groups"] = group_equal_rows(responses, response_mask)
    return layout


@dataclass
class TodBertResponseOutput(ModelOutput):
    """The dot product of a row of `context_vectors` and a row of `response_vectors` is that pair's score."""

    loss: Tensor | None = None
    context_vectors: Tensor | None = None
    response_vectors: Tensor | None = None


def ranking_loss(config: TodBertConfig, contexts: Tensor, responses: Tensor, layout: Layout) -> Tensor:
    """Return the loss that ranks response i above the others for context i."""
    if responses.shape[0] < contexts.shape[0]:
        raise UsageError(f"The loss needs a response for each of the {len(contexts)} contexts, not {len(responses)}.")
    scores = similarity_scores(contexts, responses, config.similarity, config.temperature)
    return rcl_loss(scores, config.symmetric_loss, layout["response_groups"] if config.mask_equal_responses else None)


def split_vectors(vectors: Tensor, responses: int) -> tuple[Tensor, Tensor]:
    """Return the vectors of the contexts, and those of the responses, which come last."""
    return vectors[: vectors.shape[0] - responses], vectors[vectors.shape[0] - responses :]


class ResponseHead(nn.Module):
    """Gives the vectors of contexts and responses, and their ranking loss. It has no weights."""

    def forward(
        self, states: Tensor, layout: Layout, config: TodBertConfig, batch: Mapping[str, Tensor]
    ) -> TodBertResponseOutput:
        vectors = normalize(pool(states, layout)) if config.similarity == "cosine" else pool(states, layout)
        if "response_input_ids" not in batch:
            return TodBertResponseOutput(context_vectors=vectors)
        contexts, responses = split_vectors(vectors, batch["response_input_ids"].shape[0])
        has_loss = "input_ids" in batch and batch.get("return_loss", True)
        loss = ranking_loss(config, contexts, responses, layout) if has_loss else None
        return TodBertResponseOutput(loss, contexts, responses)
