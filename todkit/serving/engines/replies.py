"""PersonaSparse: several replies written at once, each of which can be streamed and given up."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor
from transformers import StoppingCriteria, StoppingCriteriaList

from ...configuration.endpoint_handler import DECODING, REPLY_OPTIONS
from ...dialogue import Json
from ...modeling_tod.persona import PersonaSparseEncoderDecoder
from ...modeling_tod.persona_replies import ReplyTask, reply_task, write_replies
from ...tokenization.persona import PersonaSparseTokenizer
from .engine import Engine, Plan, Question, Result

_FACT_CHARACTERS_PER_TOKEN = 16  # matching so much of a persona costs as much as one token of a reply's context


@dataclass
class ReplyPlan(Plan):
    task: ReplyTask


class _Reply:
    """The text of one reply, as far as it is written."""

    def __init__(self, plan: ReplyPlan, tokenizer: PersonaSparseTokenizer) -> None:
        self.question, self.task, self.tokenizer = plan.question, plan.task, tokenizer
        self.text, self.is_stopped, self._sent = "", False, 0

    def read(self, text: str, is_whole: bool) -> None:
        question = self.question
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
                if (reply.question.on_text or reply.question.stop) and not reply.task.is_checked:
                    reply.read(reply.tokenizer.decode_reply(ids), is_whole=False)
        ended = [each.is_stopped or each.question.is_abandoned or each.task.is_declined for each in self.replies]
        return torch.tensor(ended, device=input_ids.device).repeat_interleave(beams)


class ReplyEngine(Engine[ReplyPlan]):
    model: PersonaSparseEncoderDecoder
    tokenizer: PersonaSparseTokenizer
    options, keys = REPLY_OPTIONS, ("response", "alpha")

    @property
    def trial_options(self) -> dict[str, Json]:
        return {"max_new_tokens": 2}

    def group(self, question: Question) -> str:
        return json.dumps(question.options | {"persona": None}, sort_keys=True)

    def _decoding(self, question: Question) -> dict[str, object]:
        options = {**self.pipe.defaults, **question.options}
        given = {name: options[name] for name in DECODING if name in options}
        longest = self.model.config.windows["max_reply_length"]
        wanted = given.get("max_new_tokens") or self.model.generation_config.max_new_tokens or longest
        return {**given, "max_new_tokens": min(cast(int, wanted), longest), "num_return_sequences": 1}

    def plan(self, question: Question) -> ReplyPlan:
        if self.model.config.fact_encoder or question.options.get("only_facts"):
            dialogue = question.dialogue if isinstance(question.dialogue, Mapping) else {}
            self.check_cost(
                len(str([question.options.get("persona"), dialogue.get("personas")])) // _FACT_CHARACTERS_PER_TOKEN
            )
        options = {**self.pipe.defaults, **question.options}  # a request's persona is text, and never names a file
        names = ("persona", "alpha", "only_facts", "decline_with")
        task = reply_task(self.model, question.dialogue, *map(options.get, names))  # type: ignore[arg-type]
        inputs = self.tokenizer.encode_dialogue(task.dialogue, task.persona)
        tokens = len(inputs["input_ids"]) + len(inputs["persona_input_ids"])
        beams = question.options.get("num_beams") or self.model.generation_config.num_beams or 1
        self.check_cost(tokens := (tokens + cast(int, self._decoding(question)["max_new_tokens"])) * cast(int, beams))
        return ReplyPlan(question, tokens, task)

    def answer(self, plans: Sequence[ReplyPlan]) -> list[Result]:
        questions = [plan.question for plan in plans]
        replies = [_Reply(plan, self.tokenizer) for plan in plans]
        options = self._decoding(questions[0]) | {"stopping_criteria": StoppingCriteriaList([_Watcher(replies)])}
        alpha = cast(float | None, questions[0].options.get("alpha", self.pipe.defaults.get("alpha")))
        written = write_replies(self.model, self.tokenizer, [plan.task for plan in plans], alpha, **options)
        ends, results = {self.tokenizer.eos_token_id, self.tokenizer.pad_token_id}, []
        for reply, ((answer, ids, prompt),) in zip(replies, written, strict=True):
            reply.read(answer["response"], is_whole=True)
            count = sum(token not in ends for token in ids[1:])
            is_cut = self.tokenizer.eos_token_id not in ids[1:] and not reply.is_stopped
            results.append(Result(answer | {"response": reply.text}, prompt, count, is_cut))
        return results
