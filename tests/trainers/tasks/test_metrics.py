"""A Trainer's metrics are those of the answers that its model's pipeline gives."""

import numpy as np
import pytest
import torch

import todkit
from tests.multitask import all_and_singles
from tests.tasks import CAUSAL, HOTEL, TASKS, TAXI, assert_same_answers, lively_model, marked, trainer_for, turn
from todkit.corpora.records import to_record

WINDOW = {"max_context_length": 24}
LONG = marked("a cheap hotel " + "yes please " * 20 + "north", price="cheap", area="north")
LONG |= {"intent": "hotel", "state": {"price": "cheap", "area": "north"}}
LONG_REPLY = turn("assistant", "where " * 30, acts=["request"])
UNLABELLED = [turn("user", "a cheap hotel north"), turn("assistant", "for how many nights")]
DATA = [
    HOTEL,
    TAXI,
    [LONG],
    [LONG, *HOTEL[1:]],
    [turn("user", LONG["content"]), *HOTEL[1:]],
    [*HOTEL[:3], LONG_REPLY, *HOTEL[4:]],
    [*UNLABELLED, *HOTEL[2:], *UNLABELLED, *TAXI[1:], *UNLABELLED],
    UNLABELLED,
]


def assert_scores_like_the_pipeline(trainer):
    metrics, predictor = trainer.evaluate(DATA), trainer.model.predictor(trainer.processing_class)
    given = trainer.model.answer(trainer.processing_class, DATA, every_turn=True)
    for name, rows in trainer.answered.items():
        evaluator, prefix = trainer.task(name).evaluator, f"eval_{name}_" if trainer.is_multitask else "eval_"
        expected = evaluator.answer(predictor, [to_record(each) for each in DATA])
        for row, other in zip(rows, expected, strict=True):
            assert row[:4] == other[:4]
            if isinstance(other.answer.get("raw"), np.ndarray):
                np.testing.assert_allclose(row.answer["raw"], other.answer["raw"], atol=1e-3)
            (answer,) = (each for each in given[row.dialogue]["turns"] if each["turn"] == row.turn)
            for key in row.answer.keys() & {"intent", "score", "entities", "state", "acts"}:
                assert_same_answers(row.answer[key], answer[key])
        for metric, value in evaluator.metrics(expected, predictor).items():
            assert metrics[prefix + metric] == pytest.approx(value, abs=1e-2), metric
    assert trainer.answered.keys() == trainer.model.tasks.keys()


@pytest.mark.parametrize("config", [{}, CAUSAL], ids=["whole", "causal"])
@pytest.mark.parametrize("task", TASKS)
def test_long_turns_and_unlabelled_turns_score_as_they_are_answered(task, config, backbone, tokenizer, tmp_path):
    torch.manual_seed(0)
    model = lively_model(task, backbone, tokenizer, **WINDOW | config)
    assert_scores_like_the_pipeline(trainer_for(task, model, tokenizer, tmp_path))


def test_so_they_do_for_each_head_of_one_model(backbone, tokenizer, tmp_path):
    torch.manual_seed(0)
    model, _ = all_and_singles(backbone, tokenizer, **WINDOW)
    args = todkit.TodBertTaskArguments(str(tmp_path), disable_tqdm=True)
    assert_scores_like_the_pipeline(todkit.TodBertMultiTaskTrainer(model, args, processing_class=tokenizer))
