"""The head that compares contexts with responses, in pre-training and in response selection."""

from torch import Tensor, nn

from ...configuration.todbert import TodBertConfig
from ...errors import UsageError
from ..kernels.packing import equal_rows, stack_padded
from ..layout import Layout, plan, pool
from ..losses.pretraining import rcl_loss, similarity_scores


def joined(contexts: Tensor, responses: Tensor | None = None) -> Tensor:
    """Contexts and responses share one pass, as the rows of one batch."""
    return contexts if responses is None else stack_padded(contexts, responses)


def plan_pairs(
    config: TodBertConfig,
    contexts: Tensor,
    attention_mask: Tensor | None,
    responses: Tensor | None,
    response_mask: Tensor | None,
    turn_mask: Tensor | None,
    read_mask: Tensor | None,
    as_padded: bool = False,
) -> Layout:
    """`plan` for contexts that are `joined` with responses. `turn_mask` and `read_mask` describe the contexts."""
    if responses is None:
        return plan(config, contexts, attention_mask, turn_mask, read_mask, as_padded)
    masks = [
        ids.new_ones(ids.shape) if mask is None else mask
        for ids, mask in ((contexts, attention_mask), (responses, response_mask))
    ]
    marks = [None if each is None else stack_padded(each.long(), 0 * responses) for each in (turn_mask, read_mask)]
    layout = plan(
        config, stack_padded(contexts, responses), stack_padded(masks[0], masks[1]), marks[0], marks[1], as_padded
    )
    layout["response_groups"] = equal_rows(responses, response_mask)
    return layout


class RankingHead(nn.Module):
    """It has no weights. The last `responses` rows of the batch are responses, and response i answers context i."""

    def forward(self, states: Tensor, layout: Layout, responses: int) -> tuple[Tensor, Tensor]:
        """The vectors of the contexts, and those of the responses."""
        vectors = pool(states, layout)
        return vectors[: vectors.shape[0] - responses], vectors[vectors.shape[0] - responses :]

    def loss(self, config: TodBertConfig, contexts: Tensor, responses: Tensor, layout: Layout) -> Tensor:
        if responses.shape[0] < contexts.shape[0]:
            raise UsageError(
                f"The loss needs a response for each of the {len(contexts)} contexts, not {len(responses)}."
            )
        scores = similarity_scores(contexts, responses, config.similarity, config.temperature)
        return rcl_loss(
            scores, config.symmetric_loss, layout["response_groups"] if config.mask_equal_responses else None
        )
