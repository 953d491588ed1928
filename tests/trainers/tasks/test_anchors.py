"""The loss that holds single utterances to the backbone's vectors."""

import signal

import numpy as np
import pytest
import torch
from torch.nn.functional import cosine_similarity
from torch.testing import assert_close

from tests.dialogues import chat
from tests.runs import Signal
from todkit import TodBertPreTrainer, TodBertTrainingArguments
from todkit.modeling_tod.losses.pretraining import anchor_loss
from todkit.trainers.data.anchors import Anchors

CONFIG = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0, "pooling": "last_turn", "similarity": "cosine"}
TEXTS = ["two cheap nights", "yes thanks bye", "how many please", "book the north station"]


@pytest.fixture
def make_trainer(make_model, tokenizer, dialogues, tmp_path):
    def make(folder, weight=10.0, texts=TEXTS, **arguments):
        args = TodBertTrainingArguments(str(tmp_path / folder), **{"learning_rate": 5e-3, "use_cpu": True} | arguments)
        model = make_model(**CONFIG, turn_causal=True, anchor_weight=weight)
        return TodBertPreTrainer(model, args, None, dialogues, None, tokenizer, anchor_texts=texts)

    return make


def test_the_anchor_loss_is_one_less_the_cosine():
    vectors, anchors = torch.tensor([[[3.0, 4], [1, 0]], [[6, 8], [1, 1]]])
    assert anchor_loss(vectors, anchors).item() == pytest.approx((0 + 1 - 0.5**0.5) / 2)


def test_anchored_texts_keep_their_vectors_and_the_first_loss_is_zero(make_trainer, make_model, tokenizer):
    inputs, drift = tokenizer.encode_dialogues(TEXTS, return_tensors="pt"), []
    for trainer in (make_trainer("free", 0, (), max_steps=12), make_trainer("held", 50, max_steps=12, logging_steps=1)):
        trainer.train()
        vectors = [model.eval().bert(**inputs).pooler_output for model in (trainer.model, make_model(**CONFIG))]
        drift.append(1 - cosine_similarity(*vectors).mean())
    assert drift[1] < drift[0] / 4
    first, second = (entry["anchor_loss"] for entry in trainer.state.log_history[:2])
    assert first < 1e-6 < second


def test_a_batch_in_parts_gives_the_weights_of_a_whole_one(make_trainer):
    weights = []
    for size in (None, 3):
        trainer = make_trainer(str(size), max_steps=3, optim="sgd", learning_rate=0.05, mini_batch_size=size)
        trainer.train()
        weights.append(trainer.model.state_dict())
    assert_close(*weights)


def test_a_resumed_run_holds_to_the_first_weights_and_refuses_other_texts(make_trainer):
    unbroken, stopped = make_trainer("unbroken", max_steps=4), make_trainer("stopped", max_steps=4)
    unbroken.train()
    stopped.add_callback(Signal(2, signal.SIGTERM))
    with pytest.raises(SystemExit):
        stopped.train()
    with pytest.raises(ValueError, match="anchor texts' digest"):
        make_trainer("stopped", texts=TEXTS[1:], max_steps=4).train(True)
    (resumed := make_trainer("stopped", max_steps=4)).train(True)
    assert_close(resumed.model.state_dict(), unbroken.model.state_dict(), rtol=0, atol=0)


def test_frozen_layers_stay_in_pre_training(make_trainer, make_model):
    (trainer := make_trainer("out", max_steps=2, frozen_layers=1)).train()
    start, end = make_model().state_dict(), trainer.model.state_dict()
    moved = {name for name in end if name.startswith("bert.") and not start[name].equal(end[name])}
    assert moved and all("layer.1." in name for name in moved)


def test_anchors_are_user_turns_or_the_given_texts(tokenizer):
    def drawn(texts):
        rows = Anchors(tokenizer, 64, 200, texts).draw(chat("a taxi", "where to"), np.random.default_rng(0))
        return [tokenizer.decode(row, skip_special_tokens=True) for row in rows]

    assert set(drawn([])) == {"a taxi"}
    assert 130 < (mixed := drawn(["hotel", " "])).count("hotel") == 200 - mixed.count("a taxi") < 170


@pytest.mark.parametrize(
    ("options", "message"), [({"weight": 0}, "anchor_weight is 0"), ({"texts": "a taxi"}, "list of strings")]
)
def test_anchor_texts_that_cannot_serve_are_refused(make_trainer, options, message):
    with pytest.raises(ValueError, match=message):
        make_trainer("out", **options)
