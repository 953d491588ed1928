"""Two predictors of whether the reply to a context will show the persona. Each gives the logit of α."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, normalize

from ..kernels.packing import gather
from ..persona_layout import PersonaLayout

_MATCH_THRESHOLDS = (0.4, 0.6, 0.8)  # cosines of word embeddings, from the same topic to the same word
_FACT_SLOPE, _NEUTRAL_FACT_COSINE = 8.0, 0.35


def mean_logits(predictor: nn.Module, states: Tensor, layout: PersonaLayout) -> Tensor:
    """Apply the paper's predictor, a linear layer on the mean of E_C. That equals the mean of its outputs per token."""
    running = gather(predictor(states)[:, 0].float(), layout["memory_tokens"]).cumsum(1)
    lengths = layout["context_lengths"]
    return running[layout["reply_contexts"], (lengths - 1).clamp(min=0)] / lengths.clamp(min=1)


class Tokens(NamedTuple):
    """The encoder's packed tokens."""

    states: Tensor  # [tokens, hidden]
    words: Tensor  # [tokens, hidden]: their input embeddings
    opens_turn: Tensor  # [tokens]


class FactWeight(nn.Module):
    """Adds to α's logit as the last turn nears a fact. Its weight starts at 1, so α is sensible untrained."""

    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(1))

    def forward(self, cosines: Tensor) -> Tensor:
        return _FACT_SLOPE * self.weight.float() * (cosines - _NEUTRAL_FACT_COSINE)


class MatchPredictor(nn.Module):
    """Reads the last turn, and how many salient persona words occur in it, in the turn before and earlier.

    No gradient flows from it into the stack, so it does not affect the replies.
    """

    def __init__(self, width: int, reads_facts: bool) -> None:
        super().__init__()
        self.fact = FactWeight() if reads_facts else None
        self.salience = nn.Linear(width, 1)  # tells "bees" from "the"
        self.score = nn.Linear(width + 3 * len(_MATCH_THRESHOLDS) + 1, 1)

    def forward(self, tokens: Tokens, layout: PersonaLayout, opening: int, fact_cosines: Tensor | None) -> Tensor:
        """Return α's logits. The last `opening` tokens of a context, or fewer for a user, open the reply's turn."""
        rows, owners, memory = layout["reply_contexts"], layout["memory_personas"], layout["memory_tokens"]
        context, persona = memory.split([memory.shape[1] - owners.shape[1], owners.shape[1]], 1)
        remaining = layout["context_lengths"][:, None] - torch.arange(context.shape[1], device=rows.device)
        turn = gather(tokens.opens_turn.long(), context).cumsum(1)[rows] * (remaining > 0)  # [replies, keys]
        visible = (remaining > opening) | ((remaining > 0) & (turn < turn.amax(1, keepdim=True)))
        last = (turn * visible).amax(1, keepdim=True)
        age = (last - turn).clamp(max=2)
        turn_masks = torch.stack([visible & (age == each) for each in range(3)], 1).float()  # [replies, 3, keys]

        words = normalize(tokens.words.detach().float())
        cosines = (gather(words, context) @ gather(words, persona).mT)[rows]
        nearest = cosines.masked_fill((owners[rows] != layout["reply_personas"][:, None])[:, None], 0).amax(2)
        similarity = torch.stack([(nearest - each).relu() / (1 - each) for each in _MATCH_THRESHOLDS], 2)
        # Scale the states down, so that one learning rate suits their many weights and the few on the matches.
        states = layer_norm(tokens.states.detach().float(), tokens.states.shape[1:]) / 8
        dtype = self.score.weight.dtype
        salience = gather(self.salience((states + 3 * words).to(dtype)).float().sigmoid(), context)[rows]
        matches = (turn_masks @ (similarity * salience)).log1p().flatten(1)
        in_last = turn_masks[:, :1]
        last_turn = (in_last @ gather(states, context)[rows])[:, 0] / in_last.sum(2).clamp(min=1)
        features = torch.cat([last_turn, 2 * matches, last.float().log1p() - 2], 1)
        logits = self.score(features.to(dtype))[:, 0].float()
        return logits if self.fact is None or fact_cosines is None else logits + self.fact(fact_cosines)
