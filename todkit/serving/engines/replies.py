"""PersonaSparse: several replies written at once, each of which can be streamed and given up."""

import json
from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor
from transformers import StoppingCriteria, StoppingCriteriaList

from ...configuration.endpoint_handler import DECODING, REPLY_OPTIONS
from ...dialogue import Json
from ...modeling_tod.persona import PersonaSparseEncoderDecoder
from ...modeling_tod.persona_replies import write_replies
from ...tokenization.persona import PersonaSparseTokenizer
from ...tokenization.personas import Persona
from .engine import Engine, Plan, Question, Result


def _persona_of(question: Question) -> Persona:
    return cast(Persona, question.options.get("persona"))


class _Reply:
    """The text of one reply, as far as it is written."""

    def __init__(self, question: Question, tokenizer: PersonaSparseTokenizer) -> None:
        self.question, self.tokenizer = question, tokenizer
        self.text, self.is_stopped, self._sent = "", False, 0

    def read(self, ids: Tensor | list[int], is_whole: bool) -> None:
        question, text = self.question, self.tokenizer.decode_reply(ids)
        stops = [text.index(stop) for stop in question.stop if stop in text]
        self.text, self.is_stopped = text[: min(stops, default=None)], bool(stops)
        # The end may be half of a character, or the start of a text to stop at.
        unsure = max(map(len, question.stop), default=1) - 1
        sure = len(self.text) if is_whole or stops else len(text.rstrip("\ufffd ")) - unsure
        if question.on_text and sure > self._sent:
            question.on_text(text[self._sent : sure])
            self._sent = sure


class _Watcher(StoppingCriteria):
    """Sees each step, and ends the replies that were abandoned or have come to a stop."""

    def __init__(self, replies: Sequence[_Reply]) -> None:
        self.replies = replies

    def __call__(self, input_ids: Tensor, scores: Tensor | None, **_: object) -> Tensor:
        beams = len(input_ids) // len(self.replies)
        if beams == 1:  # among several, the best is known only at the end
            for reply, ids in zip(self.replies, input_ids, strict=True):
                if reply.question.on_text or reply.question.stop:
                    reply.read(ids, is_whole=False)
        ended = [reply.is_stopped or reply.question.is_abandoned for reply in self.replies]
        return torch.tensor(ended, device=input_ids.device).repeat_interleave(beams)


class ReplyEngine(Engine[Plan]):
    model: PersonaSparseEncoderDecoder
    tokenizer: PersonaSparseTokenizer
    options, keys = REPLY_OPTIONS, ("response", "alpha")

    @property
    def trial_options(self) -> dict[str, Json]:
        return {"max_new_tokens": 2}

    def group(self, question: Question) -> str:
        return json.dumps(question.options | {"persona": None}, sort_keys=True)

    def _decoding(self, question: Question) -> dict[str, object]:
        given = {name: question.options[name] for name in DECODING if name in question.options}
        longest = self.model.config.windows["max_reply_length"]
        wanted = given.get("max_new_tokens") or self.model.generation_config.max_new_tokens or longest
        return {**given, "max_new_tokens": min(cast(int, wanted), longest), "num_return_sequences": 1}

    def plan(self, question: Question) -> Plan:
        inputs = self.tokenizer.encode_dialogue(question.dialogue, _persona_of(question))
        tokens = len(inputs["input_ids"]) + len(inputs["persona_input_ids"])
        beams = question.options.get("num_beams") or self.model.generation_config.num_beams or 1
        self.check_cost(tokens := (tokens + cast(int, self._decoding(question)["max_new_tokens"])) * cast(int, beams))
        return Plan(question, tokens)

    def answer(self, plans: Sequence[Plan]) -> list[Result]:
        questions = [plan.question for plan in plans]
        dialogues, personas = [each.dialogue for each in questions], list(map(_persona_of, questions))
        replies = [_Reply(question, self.tokenizer) for question in questions]
        options = self._decoding(questions[0]) | {"stopping_criteria": StoppingCriteriaList([_Watcher(replies)])}
        alpha = cast(float | None, questions[0].options.get("alpha"))
        written = write_replies(self.model, self.tokenizer, dialogues, personas, alpha, **options)
        ends, results = {self.tokenizer.eos_token_id, self.tokenizer.pad_token_id}, []
        for reply, ((answer, ids, prompt),) in zip(replies, written, strict=True):
            reply.read(ids, is_whole=True)
            count = sum(token not in ends for token in ids[1:])
            is_cut = self.tokenizer.eos_token_id not in ids[1:] and not reply.is_stopped
            results.append(Result(answer | {"response": reply.text}, prompt, count, is_cut))
        return results
