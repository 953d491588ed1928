"""Generate a persona model's replies, for the pipeline, the server, the Endpoints handler and evaluation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, cast

import torch
from transformers.generation import BaseStreamer
from transformers.utils.logging import get_logger

from ..dialogue import Dialogue, messages_of
from ..errors import UsageError
from ..tokenization.facts import carries, facts_of, without_other_figures
from ..tokenization.persona import PersonaSparseTokenizer
from ..tokenization.personas import Persona, as_persona, next_responder
from .fact_matching import DEFAULT_FACT_ENCODER, FactMatch, fact_matcher
from .persona_stack import PersonaSparseEncoderOutput

if TYPE_CHECKING:
    from ..inference.answers import Answer
    from .persona import PersonaSparseEncoderDecoder

DECLINE = "Sorry, I don't know that."
_ACKNOWLEDGEMENT = "I see."  # in place of small talk that was all made-up figures


class GeneratedReply(NamedTuple):
    answer: Answer
    ids: list[int]  # as generated, from the token that starts the decoder
    prompt_tokens: int


class ReplyTask(NamedTuple):
    """A dialogue to reply to, with what its last turn matches."""

    dialogue: Dialogue
    persona: Persona  # that the model reads
    match: FactMatch | None = None
    fact: str | None = None  # that the reply must carry
    decline_with: str | None = None  # set under `only_facts`

    @property
    def is_declined(self) -> bool:
        return bool(self.decline_with and self.match and self.match.is_question and not self.fact)

    @property
    def is_checked(self) -> bool:
        """Whether the written reply may be replaced, so that none of it may be streamed before its end."""
        return bool(self.fact or self.decline_with)

    def checked(self, reply: str) -> str:
        if self.fact:
            return reply if carries(reply, self.fact, messages_of(self.dialogue)[-1]["content"]) else self.fact
        if self.decline_with and self.is_declined:
            return self.decline_with
        if self.decline_with:
            return without_other_figures(reply, facts_of(as_persona(self.persona))) or _ACKNOWLEDGEMENT
        return reply


def reply_task(
    model: PersonaSparseEncoderDecoder,
    dialogue: Dialogue,
    persona: Persona = None,
    alpha: float | None = None,
    only_facts: bool | None = None,
    decline_with: str | None = None,
) -> ReplyTask:
    """Match a dialogue to its persona. For None, that is the one that its record gives the assistant."""
    if decline_with is not None and not (isinstance(decline_with, str) and decline_with.strip()):
        raise UsageError(f"decline_with is the reply to a question that no fact answers, not {decline_with!r:.60}.")
    if not (name := model.config.fact_encoder or (only_facts and DEFAULT_FACT_ENCODER)):
        return ReplyTask(dialogue, persona)
    messages = messages_of(dialogue)
    whole = as_persona(next_responder(dialogue, messages) if persona is None else persona)
    if not whole and not only_facts:
        return ReplyTask(dialogue, whole, FactMatch(whole, 0.0, None, False))
    match = fact_matcher(name).match(messages[-1]["content"], whole, bool(only_facts))
    is_told = only_facts or (model.config.fixed_alpha if alpha is None else alpha) != 0
    fact = match.fact.text if match.fact and is_told else None
    return ReplyTask(dialogue, match.persona, match, fact, (decline_with or DECLINE) if only_facts else None)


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


def _finished(reply: GeneratedReply, task: ReplyTask, tokenizer: PersonaSparseTokenizer) -> GeneratedReply:
    if task.match:
        reply.answer["fact"] = task.fact
    if tokenizer.is_truncated(task.dialogue, task.persona):
        reply.answer["truncated"] = True
    if (text := task.checked(reply.answer["response"])) == reply.answer["response"]:
        return reply
    reply.answer["response"] = text
    return reply._replace(ids=[reply.ids[0], *tokenizer.encode_texts([text])[0], tokenizer.eos_token_id])


@torch.no_grad()
def write_replies(
    model: PersonaSparseEncoderDecoder,
    tokenizer: PersonaSparseTokenizer,
    tasks: Sequence[ReplyTask],
    alpha: float | None = None,
    **options: object,
) -> list[list[GeneratedReply]]:
    """Write each task's replies, and check them against its facts. `options` go to `generate`."""
    tokenizer.windows = model.config.windows
    batch = tokenizer.encode_dialogues([each.dialogue for each in tasks], [each.persona for each in tasks], "pt")
    batch["fact_cosines"] = torch.tensor([each.match.cosine if each.match else 0.0 for each in tasks])
    encoded = model.get_encoder()(**batch.to(model.device), alpha=alpha)
    if alpha and not encoded.has_persona.all():
        get_logger(__name__).warning_once(
            "alpha has no effect without a persona. Pass persona=, or key `personas` by responder."
        )
    held = cast(BaseStreamer | None, options.pop("streamer", None)) if any(each.is_checked for each in tasks) else None
    if all(each.is_declined for each in tasks):
        options |= {"max_new_tokens": 1, "min_new_tokens": 0}
    pairs = zip(generate_replies(model, tokenizer, encoded, **options), tasks, strict=True)
    replies = [[_finished(reply, task, tokenizer) for reply in own] for own, task in pairs]
    if held:
        for ids in (reply.ids for own in replies for reply in own):
            held.put(torch.tensor([ids[:1]]))
            held.put(torch.tensor(ids[1:]))
        held.end()
    return replies
