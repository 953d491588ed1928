"""The baseline for PersonaSparse: the plain backbone on the persona and then the dialogue, with no routes and no dial.

At α = 0 joint routing is exactly the backbone. So the baseline shares our tokenizer, trainer and metrics, and differs
only in where the persona goes.
"""

from itertools import groupby
from typing import Any

import numpy as np

from todkit import PersonaSparseTrainer
from todkit.tokenization.persona import PersonaTurn
from todkit.trainers.data.examples import Batch, pad_tensors
from todkit.trainers.data.persona_examples import Passage, ReplyExamples

CONFIG = {"routing": "joint", "attribute_embeddings": False, "fixed_alpha": 0.0, "lm_weight": 0, "predictor": "mean"}
CONFIG |= {"fact_encoder": None}


class PrefixedExamples(ReplyExamples):
    """One passage for each responder, with that speaker's persona as its first turns."""

    def draw(self, index: int, generator: np.random.Generator) -> list[Passage]:
        prefixed = []
        for turns, replies in super().draw(index, generator):
            ordered = sorted(replies, key=lambda reply: repr(reply.persona))
            for persona, own in groupby(ordered, key=lambda reply: reply.persona):
                prefix = self.tokenizer.persona_ids(persona)
                moved = [reply._replace(context_length=reply.context_length + len(prefix)) for reply in own]
                prefixed.append(Passage([PersonaTurn(prefix, {}), *turns], moved))
        return prefixed


class OnePassExamples(PrefixedExamples):
    """The same replies as labels of one language-model pass, which is the cheapest way to train this baseline."""

    def collate(self, examples: list[list[Passage]]) -> Batch:
        rows, labels = [], []
        for turns, replies in (passage for example in examples for passage in example):
            context = [token for turn in turns for token in turn.ids][: replies[-1].context_length]
            rows.append([*context, self.tokenizer.reply_start_id, *replies[-1].labels])
            labels.append(np.full(len(rows[-1]), -100))
            for reply in replies:
                place = slice(reply.context_length + 1, reply.context_length + 1 + len(reply.labels))
                labels[-1][place] = rows[-1][place]
        ids, mask = pad_tensors(rows, self.tokenizer.pad_token_id)
        return {"input_ids": ids, "attention_mask": mask, "lm_labels": pad_tensors(labels, -100)[0]}


class ConcatenationTrainer(PersonaSparseTrainer):
    """Train it with `stage="lm"`, and evaluate it with `stage="persona"`."""

    def build_examples(self, dialogues: Any, training: bool) -> ReplyExamples:
        kind = OnePassExamples if self.args.stage == "lm" else PrefixedExamples
        return kind(dialogues, self.processing_class, self.persona_rule, self.args.replies)
