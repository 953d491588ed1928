"""The parts of intent training that need no run: losses, targets, thresholds and typos."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import todkit
from tests.tasks import CAUSAL, blank_model, lively_model, marked, trainer_for, turn
from todkit.evaluation.state import calibration_error
from todkit.evaluation.tasks.intent import IntentEvaluator
from todkit.inference.intents.several import explain_away
from todkit.trainers.data.typos import add_typos
from todkit.trainers.tasks.intent_thresholds import fit_multi_intent_threshold, fit_score_temperature


def test_the_multi_intent_head_and_its_loss_by_hand(backbone, tokenizer):
    model = lively_model("prototypes", backbone, tokenizer, multi_intent=True, **CAUSAL)
    ids = torch.tensor([tokenizer.dialogue_ids([turn("user", "a taxi to the hotel")], 32)])
    states, weight = model.bert(ids).last_hidden_state[0, 2:], torch.nn.functional.normalize(model.head.weight)
    cosines = (weight @ states.mean(0) / states.mean(0).norm() + (weight @ states.T / states.norm(dim=1)).amax(1)) / 2
    bye, hotel, _, _, taxi = (cosines / 0.05).tolist()
    rivals = math.exp(bye) + math.exp(0.4 / 0.05)
    loss = sum(math.log1p(rivals / math.exp(each)) for each in (hotel, taxi)) + math.log1p(math.exp(bye - 0.4 / 0.05))
    assert model(ids, labels=torch.tensor([[0, 1, -100, 0, 1]])).loss.item() == pytest.approx(loss, rel=1e-4)


def test_intents_with_other_contexts_are_no_rivals(backbone, tokenizer, tmp_path):
    rows = [[turn("user", "yes", intent=name, contexts=[name[0]])] for name in ("a_yes", "a_no", "b_yes")]
    trainer = trainer_for("prototypes", blank_model("prototypes", backbone, tokenizer), tokenizer, tmp_path, rows)
    labels = trainer.collate([trainer.train_examples[0, 0]])["labels"][0].tolist()
    assert dict(zip(trainer.model.labels, labels, strict=True)) == {"a_yes": 1, "a_no": 0, "b_yes": -100, "oos": 0}


@pytest.mark.parametrize(
    ("fields", "labels", "target"),
    [
        ({}, {"intent": "NO_NODES_DETECTED"}, ("oos",)),
        ({"labels": ["out_of_scope"]}, {"intent": "out_of_scope"}, ("out_of_scope",)),
        ({"oos_label": "None"}, {"intent": "oos"}, ("None",)),
        ({}, {"intents": []}, ("oos",)),
        ({}, {"intents": ["b", "outofdomain", "a"]}, ("a", "b")),
        ({"labels": ["a+b"]}, {"intent": "a+b", "intents": ["a", "b"]}, ("a+b",)),
        ({"head": "linear"}, {"intents": ["b", "a"]}, ("a+b",)),
        ({}, {"intent": "a", "intents": [{"intent": "b", "confidence": 1}]}, ("a",)),
    ],
)
def test_a_turns_target(fields, labels, target):
    evaluator = IntentEvaluator(todkit.TodBertIntentConfig(**{"head": "prototypes"} | fields))
    assert evaluator.find_targets({"messages": [turn("user", "a", **labels)]}) == {0: target}


def test_calibration_error_by_hand():
    confidence, is_right = np.array([0.95, 0.95, 0.55, 0.55]), np.array([True, True, False, False])
    assert calibration_error(zip(confidence, is_right, strict=True)) == pytest.approx(30)


def test_the_temperature_that_made_the_labels_is_found():
    generator = np.random.default_rng(0)
    scores = generator.uniform(0.4, 0.8, (4000, 4))
    truth = np.eye(4, dtype=bool)[(scores / 0.08 + generator.gumbel(size=scores.shape)).argmax(1)]
    assert fit_score_temperature(scores, truth, -1) == pytest.approx(0.08, rel=0.1)


def test_the_cutoff_for_several_intents_moves_only_on_evidence():
    cosines, truth = np.array([[0.9, 0.46], [0.9, 0.6]]), np.array([[True, False], [True, True]])
    assert fit_multi_intent_threshold(cosines, truth) == 0.35
    assert fit_multi_intent_threshold(cosines.repeat(20, 0), truth.repeat(20, 0)) == 0.475


@given(st.lists(st.text("ab'ß İ1", max_size=12), max_size=4), st.integers(0, 99))
def test_typos_keep_every_piece_and_its_digits(pieces, seed):
    noised = add_typos(pieces, np.random.default_rng(seed))
    assert [(bool(each), each.count("1")) for each in noised] == [(bool(each), each.count("1")) for each in pieces]


def test_entities_keep_their_places_among_typos(backbone, tokenizer, tmp_path):
    message = marked("please book something for 12345 nights thanks", nights="12345")
    model = blank_model("entities", backbone, tokenizer)
    task = trainer_for("entities", model, tokenizer, tmp_path, [[message]], typo_probability=1).task("entities")
    copies = [task.augment([message], {0: message["entities"]}, np.random.default_rng(seed)) for seed in range(20)]
    assert len({messages[0]["content"] for messages, _ in copies}) > 10
    assert {m[0]["content"][own[0][0]["start"] : own[0][0]["end"]] for m, own in copies} == {"12345"}


def test_a_look_alike_of_a_found_intent_yields_to_another_request():
    prototypes = np.array([[1.0, 0, 0], [0.8, 0.6, 0], [0, 0, 1], [0, 1, 0]])
    marginal = explain_away(np.array([0.7, 0.6, 0.5, -np.inf]), prototypes)
    assert marginal == pytest.approx([0.7, 0.6 - 0.4 * 0.8 - 0.1, 0.5, -1])
