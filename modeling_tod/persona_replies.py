"""Generate a persona model's replies, for the pipeline, the server, the Endpoints handler and evaluation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import torch
from transformers.utils.logging import get_logger

from ..dialogue import Dialogue
from ..tokenization.persona import PersonaSparseTokenizer
from ..tokenization.personas import Persona
from .persona_stack import PersonaSparseEncoderOutput

if TYPE_CHECKING:
    from ..inference.answers import Answer
    from .persona import PersonaSparseEncoderDecoder


class GeneratedReply(NamedTuple):
    answer: Answer
    ids: list[int]  # as generated, from the token that starts the decoder
    prompt_tokens: int


def generate_replies(
    model: PersonaSparseEncoderDecoder,
    tokenizer: PersonaSparseTokenizer,
    encoded: PersonaSparseEncoderOutput,
    **options: object,
) -> list[list[GeneratedReply]]:
    """Generate `num_return_sequences` replies for each encoded context. `options` go to `generate`."""
    alphas, lengths = encoded.alpha.tolist(), encoded.context_lengths  # before `generate` repeats them for beams
    prompts = (lengths + (encoded.memory_personas >= 0).sum(1)).tolist()
    # The encoder has applied the mask already, but `generate` warns when it is given none.
    options |= {"attention_mask": lengths[:, None] > 0, "tokenizer": tokenizer, "return_dict_in_generate": False}
    sequences = model.generate(encoder_outputs=encoded, alpha=None, **options).unflatten(0, (len(alphas), -1)).tolist()
    return [
        [GeneratedReply({"response": tokenizer.decode_reply(ids), "alpha": round(alpha, 6)}, ids, size) for ids in own]
        for own, alpha, size in zip(sequences, alphas, prompts, strict=True)
    ]


@torch.no_grad()
def write_replies(
    model: PersonaSparseEncoderDecoder,
    tokenizer: PersonaSparseTokenizer,
    dialogues: Sequence[Dialogue],
    personas: Sequence[Persona],
    alpha: float | None = None,
    **options: object,
) -> list[list[GeneratedReply]]:
    """Reply to each dialogue in its persona. For None, that is the one that its record gives the assistant."""
    tokenizer.windows = model.config.windows
    batch = tokenizer.encode_dialogues(dialogues, personas, "pt").to(model.device)
    encoded = model.get_encoder()(**batch, alpha=alpha)
    if alpha and not encoded.has_persona.all():
        get_logger(__name__).warning_once(
            "alpha has no effect without a persona. Pass persona=, or key `personas` by responder."
        )
    replies = generate_replies(model, tokenizer, encoded, **options)
    for own, dialogue, persona in zip(replies, dialogues, personas, strict=True):
        for reply in own if tokenizer.is_truncated(dialogue, persona) else ():
            reply.answer["truncated"] = True
    return replies
