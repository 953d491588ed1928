"""Batches and gradients for the tests of PersonaSparse."""

import pytest
import torch

from tests.dialogues import SMALL_TALK
from todkit import shows_persona
from todkit.trainers.data.persona_examples import ReplyExamples

NO_DROPOUT = {"resid_pdrop": 0.0, "embd_pdrop": 0.0, "attn_pdrop": 0.0}
both_routings = pytest.mark.parametrize("routing", ["separate", "joint"])


def one_pass(tokenizer, dialogues=SMALL_TALK):
    examples = ReplyExamples(dialogues, tokenizer, shows_persona, replies="all", with_lm=True)
    return examples.collate([examples[0, index] for index in range(len(examples))])


def gradients(model, loss):
    names, weights = zip(*model.named_parameters(), strict=True)
    return dict(zip(names, torch.autograd.grad(loss, weights, materialize_grads=True), strict=True))
