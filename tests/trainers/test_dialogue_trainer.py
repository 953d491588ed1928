"""What users of the stock `Trainer` expect of every job's."""

import copy
from itertools import count

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from transformers import DataCollatorWithPadding, TrainingArguments

import todkit
from tests.runs import EVERY_TRAINER, build
from tests.tasks import turn
from todkit.errors import UsageError

RUN = {"max_steps": 2, "count": 4, "per_device_train_batch_size": 2}


def shares(prediction):
    """Each job's predictions against its labels, as a user's `compute_metrics` would take them."""
    said, true = prediction
    if isinstance(said, tuple):
        said = said[0] @ said[1].T
    said = said.argmax(-1) if said.ndim > true.ndim else said > 0 if said.dtype.kind == "f" else said
    return {"right": (said == true)[true != -100].mean()}


@pytest.mark.parametrize("job", [*EVERY_TRAINER, "mlm", "causal-pretrain", "dst", "lm"])
def test_predictions_follow_the_data_and_reach_compute_metrics(job, backbones, tmp_path):
    trainer = build(job, backbones, tmp_path, options={"compute_metrics": shares}, **RUN)
    data = trainer.train_dataset
    whole, parts = trainer.predict(data), [trainer.predict([each]).predictions for each in data]
    side = (lambda each: each[0]) if isinstance(whole.predictions, tuple) else (lambda each: each)
    rows = [row for part in parts for row in side(part)]
    assert len(whole.label_ids) == len(rows) >= len(data)
    for together, alone in zip(side(whole.predictions), rows, strict=True):
        np.testing.assert_allclose(together[: len(alone)], alone, atol=1e-4)
    assert whole.metrics["test_right"] == trainer.evaluate(data)["eval_right"] == shares(whole[:2])["right"]


@pytest.mark.parametrize(("job", "metric"), [("intent", "accuracy"), ("tracker", "slot_accuracy")])
def test_predictions_give_the_jobs_own_metric(job, metric, backbones, tmp_path):
    trainer = build(job, backbones, tmp_path, options={"compute_metrics": shares}, **RUN | {"max_steps": 8})
    trainer.train()
    metrics = trainer.evaluate(trainer.train_dataset)
    assert 0 < 100 * metrics["eval_right"] == pytest.approx(metrics[f"eval_{metric}"])


def test_generated_replies_and_texts_without_replies_are_predicted(backbones, tmp_path):
    trainer = build("persona", backbones, tmp_path, predict_with_generate=True, **RUN)
    said, true, _ = trainer.predict(trainer.train_dataset)
    texts, replies = trainer.write_replies(trainer.train_examples)
    decode = trainer.processing_class.decode_reply
    assert [decode(row[row >= 0]) for row in said] == texts
    assert [decode(row[row >= 0]) for row in true] == [reply.text.strip() for reply in replies]
    assert build("mlm", backbones, tmp_path).predict(["a taxi", "a hotel", "bye"]).predictions.shape == (3, 32)


def test_logits_are_preprocessed_for_metrics(backbones, tmp_path):
    options = {"preprocess_logits_for_metrics": lambda logits, labels: logits.argmax(-1)}
    trainer = build("intent", backbones, tmp_path, options=options)
    said, true, _ = trainer.predict(trainer.train_dataset)
    assert said.shape == true.shape


@pytest.mark.parametrize("job", EVERY_TRAINER)
def test_a_data_collator_builds_the_batches_of_training_and_evaluation(job, backbones, tmp_path):
    sizes = []

    def collate(examples):
        sizes.append(len(examples))
        batch = trainer.collate(examples)
        return batch | {"input_ids": batch["input_ids"].masked_fill(batch["input_ids"] == batch["input_ids"][0, 2], 9)}

    trainer = build(job, backbones, tmp_path, options={"data_collator": collate}, **RUN)
    assert trainer.evaluate()["eval_loss"] != build(job, backbones, tmp_path, **RUN).evaluate()["eval_loss"]
    sizes.clear()
    trainer.train()
    assert sizes == [2, 2]


def test_what_cannot_read_the_jobs_examples_is_refused(backbones, tokenizer, tmp_path):
    for name, value in (("data_collator", DataCollatorWithPadding(tokenizer)), ("compute_loss_func", print)):
        with pytest.raises(UsageError, match=f"{name} is not supported"):
            build("intent", backbones, tmp_path, options={name: value})


@pytest.mark.parametrize("lora_rank", [None, 2])
@pytest.mark.parametrize("job", EVERY_TRAINER)
def test_model_init_saves_the_model_that_passing_it_would(job, lora_rank, backbones, tmp_path):
    given = build(job, backbones, tmp_path / "given", lora_rank=lora_rank, **RUN)
    start = copy.deepcopy(given.model)
    options = {"model_init": lambda: copy.deepcopy(start), "processing_class": given.processing_class}
    made = build(job, backbones, tmp_path / "made", lora_rank=lora_rank, options=options, **RUN)
    for trainer in (given, made):
        torch.manual_seed(trainer.args.seed)
        trainer.train()
        trainer.save_model()
    saved, expected = (load_file(tmp_path / name / "model.safetensors") for name in ("made", "given"))
    torch.testing.assert_close(saved, expected)
    assert any(not each.equal(start.state_dict()[name]) for name, each in saved.items())


@pytest.mark.parametrize("job", EVERY_TRAINER)
def test_a_search_trains_a_new_model_in_each_trial_and_finds_the_lower_loss(job, backbones, tmp_path):
    first, rates = build(job, backbones, tmp_path, options={"train_dataset": None}), [1e-4, 1e-3]
    options = {"model_init": lambda: copy.deepcopy(first.model), "processing_class": first.processing_class}
    trainer = build(job, backbones, tmp_path, options=options, save_strategy="steps", **RUN)

    def space(trial):
        return {"learning_rate": rates[trial.number], "max_steps": trial.suggest_int("max_steps", 2, 2)}

    def loss_at(rate):
        alone = build(job, backbones, tmp_path, options=options, learning_rate=rate, **RUN)
        alone.train()
        return alone.evaluate()["eval_loss"]

    losses = [loss_at(rate) for rate in rates]
    best = trainer.hyperparameter_search(space, n_trials=2, backend="optuna")
    assert best.objective == losses[int(best.run_id)] == min(losses) < max(losses)
    assert sorted(str(each.relative_to(tmp_path)) for each in tmp_path.glob("*/checkpoint-*")) == [
        f"run-{number}/checkpoint-2" for number in (0, 1)
    ]
    with pytest.raises(UsageError, match="eval_loss, to minimize"):
        trainer.hyperparameter_search(space, direction="maximize")


@pytest.mark.parametrize("job", [*EVERY_TRAINER, "lm"])
def test_every_metric_has_its_direction(job, backbones, tmp_path):
    higher = ("accuracy", "recall", "f1", "_of_", "bleu", "distinct", "auc", "persona_rate")
    trainer = build(job, backbones, tmp_path, **{"predict_with_generate": True} if job == "persona" else {})
    trainer.evaluate()
    for name in trainer.scores["eval"]:
        try:
            is_greater = trainer.arguments_class(str(tmp_path), metric_for_best_model=name).greater_is_better
        except UsageError:
            assert name.endswith(("alpha", "replies", "chance_persona_rate"))
        else:
            assert is_greater == any(part in name for part in higher), name


def test_the_lowest_perplexity_is_kept_with_stock_arguments_too(backbones, tmp_path):
    first, each_step = build("lm", backbones, tmp_path), {"eval_strategy": "steps", "eval_steps": 1, "save_steps": 1}
    args = TrainingArguments(
        str(tmp_path), max_steps=3, load_best_model_at_end=True, metric_for_best_model="perplexity", **each_step
    )
    trainer = type(first)(first.model, args, None, first.train_dataset, first.eval_dataset, first.processing_class)
    trainer.train()
    values = [entry["eval_perplexity"] for entry in trainer.state.log_history if "eval_perplexity" in entry]
    assert trainer.state.best_metric == min(values) < max(values)


def test_a_plateau_is_judged_in_the_metrics_direction(backbones, tmp_path):
    plateau = {"lr_scheduler_type": "reduce_lr_on_plateau", "eval_strategy": "epoch"}
    trainer = build("intent", backbones, tmp_path, metric_for_best_model="accuracy", **plateau)
    assert trainer.create_scheduler(9, trainer.create_optimizer()).mode == "max"


def test_restored_callbacks_keep_the_rate_on_time(backbones, tmp_path, monkeypatch):
    class Clock:
        monotonic = count(step=10).__next__

    monkeypatch.setattr("todkit.trainers.callbacks.time", Clock)
    run = {"max_minutes": 1, "logging_steps": 1, "save_strategy": "steps", "save_steps": 2}
    whole = build("pretrain", backbones, tmp_path / "whole", **run)
    resumed = build("pretrain", backbones, tmp_path / "resumed", restore_callback_states_from_checkpoint=True, **run)
    whole.train()
    resumed.train(tmp_path / "whole/checkpoint-2")
    rates, expected = ([line.get("learning_rate") for line in each.state.log_history] for each in (resumed, whole))
    assert rates == expected and rates[-2] < rates[2] / 2


@pytest.mark.parametrize("job", ["pretrain", "intent", "acts", "response"])
def test_text_that_the_backbone_cannot_read_names_one_that_can(job, backbones, tmp_path, caplog):
    build(job, backbones, tmp_path)
    assert "unknown to the tokenizer" not in caplog.text
    thai = [[turn("user", "จองโต๊ะ", intent=name), turn("assistant", "กี่คน", acts=[name])] for name in "ab"]
    build(job, backbones, tmp_path, train=lambda _: thai)
    assert "100% of the tokens are unknown" in caplog.text and "multilingual-MiniLM" in caplog.text


def test_text_that_is_spelt_in_bytes_is_named_too(backbones, tmp_path, caplog):
    build("lm", backbones, tmp_path)
    assert "unknown to the tokenizer" not in caplog.text
    build("lm", backbones, tmp_path, train=lambda _: [[turn("user", "จองโต๊ะ"), turn("assistant", "กี่คน")]] * 2)
    assert "unknown to the tokenizer" in caplog.text


def test_text_that_is_spelt_letter_by_letter_is_named_too(tmp_path, vocabulary, make_model, caplog):
    letters = [f"{start}{letter}" for start in ("", "##") for letter in "такси"]
    tokenizer = todkit.TodBertTokenizer(vocab={each: n for n, each in enumerate([*list(vocabulary)[:5], *letters])})
    args = todkit.TodBertTrainingArguments(str(tmp_path))
    todkit.TodBertPreTrainer(make_model(rcl_weight=0), args, None, ["такси такси"], None, tokenizer)
    assert "80% of the tokens are unknown to the tokenizer, or single letters" in caplog.text
