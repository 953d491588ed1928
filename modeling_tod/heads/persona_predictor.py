"""Two ways to foretell from a context whether its reply will show the persona. Each gives the logit of α."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, normalize

from ..kernels.packing import gather
from ..persona_layout import PersonaLayout

_ALIKE = (0.4, 0.6, 0.8)  # cosines of word vectors, from a shared subject to a shared word


def mean_logits(predictor: nn.Module, states: Tensor, layout: PersonaLayout) -> Tensor:
    """The paper's: a linear layer on the mean of E_C, which is the mean of that layer's values on the tokens."""
    running, seen = (
        gather(predictor(states)[:, 0].float(), layout["memory_tokens"]).cumsum(1),
        layout["context_lengths"],
    )
    return running[layout["reply_contexts"], (seen - 1).clamp(min=0)] / seen.clamp(min=1)


class Tokens(NamedTuple):
    """The encoder's real tokens, end to end."""

    states: Tensor  # [tokens, hidden]
    words: Tensor  # [tokens, hidden]: their input vectors
    opens_turn: Tensor  # [tokens]


class MatchPredictor(nn.Module):
    """Reads the last turn, and how many telling words of the persona occur in it, in the turn before and earlier.

    No gradient goes from it into the stack, so it costs the replies nothing.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.salience = nn.Linear(width, 1)  # tells "bees" from "the"
        self.score = nn.Linear(width + 3 * len(_ALIKE) + 1, 1)

    def forward(self, tokens: Tokens, layout: PersonaLayout, opening: int) -> Tensor:
        """Up to `opening` tokens at the end of a context open the reply's turn. A user's turn may need fewer."""
        rows, owners, memory = layout["reply_contexts"], layout["memory_personas"], layout["memory_tokens"]
        context, persona = memory.split([memory.shape[1] - owners.shape[1], owners.shape[1]], 1)
        left = layout["context_lengths"][:, None] - torch.arange(context.shape[1], device=rows.device)
        turn = gather(tokens.opens_turn.long(), context).cumsum(1)[rows] * (left > 0)  # [replies, keys], as is `seen`
        seen = (left > opening) | ((left > 0) & (turn < turn.amax(1, keepdim=True)))
        last = (turn * seen).amax(1, keepdim=True)
        age = (last - turn).clamp(max=2)
        spans = torch.stack([seen & (age == each) for each in range(3)], 1).float()  # [replies, 3, keys]

        words = normalize(tokens.words.detach().float())
        cosines = (gather(words, context) @ gather(words, persona).mT)[rows]
        nearest = cosines.masked_fill((owners[rows] != layout["reply_personas"][:, None])[:, None], 0).amax(2)
        alike = torch.stack([(nearest - each).relu() / (1 - each) for each in _ALIKE], 2)
        # Each dimension is small, so that one learning rate suits the many weights on states and the few on matches.
        states = layer_norm(tokens.states.detach().float(), tokens.states.shape[1:]) / 8
        dtype = self.score.weight.dtype
        salience = gather(self.salience((states + 3 * words).to(dtype)).float().sigmoid(), context)[rows]
        matches = (spans @ (alike * salience)).log1p().flatten(1)
        last_turn = (spans[:, :1] @ gather(states, context)[rows])[:, 0] / spans[:, 0].sum(1, keepdim=True).clamp(min=1)
        features = torch.cat([last_turn, 2 * matches, last.float().log1p() - 2], 1)
        return self.score(features.to(dtype))[:, 0].float()
