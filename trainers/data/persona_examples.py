"""From dialogues and text to PersonaSparse's batches."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from ...corpora.records import EXAMPLE
from ...dialogue import Message, Record, is_learnt, names_under
from ...errors import DataError
from ...evaluation.generation import PersonaRule
from ...modeling_tod.fact_matching import fact_matcher
from ...modeling_tod.kernels.token_loss import IGNORE
from ...tokenization.persona import PersonaSparseTokenizer, PersonaTurn
from ...tokenization.personas import persona_of
from .examples import Batch, DialogueExamples, Dialogues, Examples, pad_tensors


class Reply(NamedTuple):
    text: str
    persona: dict[str, list[str]]
    related: bool
    labels: list[int]
    context_length: int
    rivals: Sequence[str]  # the other candidates, for hits@1
    read_persona: dict[str, list[str]]  # with only the facts that are nearest to the last turn
    fact_cosine: float


class Passage(NamedTuple):
    """Turns that are encoded once, and the replies that each see a prefix of them."""

    turns: list[PersonaTurn]
    replies: list[Reply]


class ReplyExamples(DialogueExamples[list[Passage]]):
    """One example per dialogue: a passage, or several where the dialogue outgrows the window."""

    def __init__(
        self,
        dialogues: Dialogues,
        tokenizer: PersonaSparseTokenizer,
        rule: PersonaRule,
        replies: str = "assistant",
        with_lm: bool = False,
        fact_encoder: str | None = None,
    ) -> None:
        super().__init__(dialogues, seed=0)
        self.tokenizer, self.rule, self.replies, self.with_lm = tokenizer, rule, replies, with_lm
        self.fact_encoder = fact_encoder
        self.index()
        if not self.usable:
            raise DataError(f"None of the {len(dialogues)} dialogues has a reply to learn. A usable record: {EXAMPLE}")

    def is_usable(self, record: Record) -> bool:
        return bool(self.reply_positions(record))

    def reply_positions(self, record: Record) -> list[int]:
        messages = record["messages"]
        first = max(len(messages) - 1, 1) if self.replies == "last" else 1
        return [
            position
            for position, message in enumerate(messages[first:], first)
            if message["content"].strip() and (self.replies != "assistant" or message["role"] == "assistant")
            if is_learnt(message)
        ]

    def is_related(self, message: Message, persona: dict[str, list[str]]) -> bool:
        """Return the label r: the message's own, else the rule's. Nothing relates to an empty persona."""
        if not persona:
            return False
        return (
            message["persona_related"] if "persona_related" in message else bool(self.rule(message["content"], persona))
        )

    def labels(self, ids: list[int]) -> list[int]:
        return [*ids, self.tokenizer.eos_token_id][: self.tokenizer.windows["max_reply_length"]]

    def draw(self, index: int, generator: np.random.Generator) -> list[Passage]:
        record = self.record(index, generator)
        turns = self.tokenizer.encode_turns(record, record["messages"])
        context_turns, starts = self.tokenizer.contexts(turns)
        passages: dict[int, Passage] = {}
        for position in self.reply_positions(record):
            message, start = record["messages"][position], starts[position - 1]
            context = self.tokenizer.as_context(context_turns[start:position], message["role"])
            read = persona = persona_of(record, message)
            nearest: Sequence[tuple[float, object]] = ()
            if self.fact_encoder and persona:
                read, nearest = fact_matcher(self.fact_encoder).nearest(
                    record["messages"][position - 1]["content"], persona
                )
            reply = Reply(
                text := message["content"],
                persona,
                self.is_related(message, persona),
                self.labels(turns[position].ids[len(self.tokenizer.opening(message["role"])) :]),
                sum(len(turn.ids) for turn in context),
                [each for each in names_under("candidates", message) if each != text],
                read,
                nearest[0][0] if nearest else 0.0,
            )
            passages[start] = Passage(context, [*(passages[start].replies if start in passages else []), reply])
        return list(passages.values())

    def collate(self, examples: list[list[Passage]]) -> Batch:
        passages = [passage for example in examples for passage in example]
        rows, replies = zip(*((row, r) for row, passage in enumerate(passages) for r in passage.replies), strict=True)
        distinct = {repr(reply.read_persona): reply.read_persona for reply in replies}
        numbers = {key: number for number, key in enumerate(distinct)}
        arrays = self.tokenizer.pad_inputs(
            [passage.turns for passage in passages], [self.tokenizer.persona_ids(each) for each in distinct.values()]
        ) | {
            "reply_contexts": rows,
            "context_lengths": [reply.context_length for reply in replies],
            "reply_personas": [numbers[repr(reply.read_persona)] for reply in replies],
            "persona_related": [reply.related for reply in replies],
        }
        batch = {name: torch.as_tensor(values) for name, values in arrays.items()}
        batch["labels"] = pad_tensors([reply.labels for reply in replies], IGNORE)[0]
        if self.fact_encoder:
            batch["fact_cosines"] = torch.tensor([reply.fact_cosine for reply in replies])
        if self.with_lm:
            learnt = [[turn.is_learnt for turn in passage.turns for _ in turn.ids] for passage in passages]
            batch["lm_labels"] = batch["input_ids"].where(pad_tensors(learnt, 0)[0].bool(), IGNORE)
        return batch


class TextExamples(Examples[np.ndarray]):
    """Texts and dialogues for the language model, in pieces of at most one window. Every token is predicted once."""

    def __init__(self, dialogues: Dialogues, tokenizer: PersonaSparseTokenizer) -> None:
        super().__init__(dialogues, seed=0)
        self.tokenizer, self.pad_id = tokenizer, tokenizer.pad_token_id
        self.index()
        if not self.pieces:
            raise DataError(f"None of the {len(dialogues)} texts or dialogues has any text.")

    def index(self) -> None:
        tokenizer = self.tokenizer
        window = tokenizer.windows["max_context_length"]
        self.pieces: list[np.ndarray] = []  # a token that is not to be predicted is ~id
        for messages in (record["messages"] for record in self.records()):
            texts, ids = tokenizer.encode_texts([message["content"] for message in messages]), []
            for message, text in zip(messages, texts, strict=True):
                ids += tokenizer.opening(message["role"]) + (text if is_learnt(message) else [~each for each in text])
            if any(texts):
                if chat := tokenizer.turn_format:  # its start also opens a user's turn
                    ids[: len(chat["user"]) * (messages[0]["role"] == "user")] = [~each for each in chat["start"]]
                row = np.array([*ids, tokenizer.eos_token_id], dtype=np.int32)
                self.pieces += [row[start : start + window] for start in range(0, len(row) - 1, window - 1)]

    def __len__(self) -> int:
        return len(self.pieces)

    def draw(self, index: int, generator: np.random.Generator) -> np.ndarray:
        return self.pieces[index]

    def collate(self, examples: list[np.ndarray]) -> Batch:
        ids, mask = pad_tensors(examples, self.pad_id)
        labels = ids.where((ids >= 0) & mask.bool(), IGNORE)
        return {"input_ids": ids.where(ids >= 0, ~ids), "attention_mask": mask, "lm_labels": labels}
