import json
from itertools import count

import pytest
import torch
from torch.testing import assert_close
from transformers import BertModel, TrainingArguments

import todkit
from tests.dialogues import chat
from todkit import TodBertPreTrainer, TodBertTrainingArguments

NO_DROPOUT = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}


@pytest.fixture
def make_trainer(make_model, tokenizer, dialogues, tmp_path):
    def make(folder="out", config=None, data=dialogues, dev=dialogues, **arguments):
        args = TodBertTrainingArguments(str(tmp_path / folder), **{"learning_rate": 1e-3} | arguments)
        return TodBertPreTrainer(
            make_model(**config or {}), args, train_dataset=data, eval_dataset=dev, processing_class=tokenizer
        )

    return make


def logged(trainer, name):
    return [entry[name] for entry in trainer.state.log_history if name in entry]


def test_defaults_are_the_papers(tmp_path):
    args, config = TodBertTrainingArguments(str(tmp_path), use_cpu=True), todkit.TodBertConfig()
    assert (args.learning_rate, args.per_device_train_batch_size, args.max_grad_norm) == (5e-5, 8, 1)
    assert (args.lr_scheduler_type, args.warmup_steps, args.mlm_probability) == ("linear", 0, 0.15)
    assert (config.pooling, config.similarity, config.mlm_weight, config.rcl_weight) == ("cls", "dot", 1, 1)
    assert not any([config.symmetric_loss, config.mask_equal_responses, args.extra_negatives, args.bf16, args.fp16])


@pytest.mark.parametrize(("native_bf16", "expected"), [(True, (True, False)), (False, (False, True))])
def test_cuda_gets_the_half_precision_that_it_has_natively(monkeypatch, native_bf16, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: including_emulation or native_bf16)
    monkeypatch.setattr(TrainingArguments, "__post_init__", lambda self: None)
    args = TodBertTrainingArguments()
    assert (args.bf16, args.fp16) == expected
    assert not TodBertTrainingArguments(bf16=False).fp16


@pytest.mark.parametrize(("trained", "off"), [("mlm", "rcl"), ("rcl", "mlm")])
def test_each_loss_alone_moves_the_encoder_and_falls(make_trainer, make_model, trained, off):
    config = {f"{off}_weight": 0, "pooling": "last_turn", **NO_DROPOUT}
    trainer = make_trainer(config=config, max_steps=40, learning_rate=5e-3)
    before = trainer.evaluate()[f"eval_{trained}_loss"]
    trainer.train()
    assert trainer.evaluate()[f"eval_{trained}_loss"] < 0.9 * before
    assert not logged(trainer, f"{off}_loss")
    start, end = make_model().state_dict(), trainer.model.state_dict()
    moved = {name for name in end if not start[name].equal(end[name].cpu())}
    assert {name for name in end if name.startswith("bert.") and name.endswith("weight")} <= moved
    assert ("cls.predictions.transform.dense.weight" in moved) == (trained == "mlm")


def test_losses_are_logged_apart_and_saved_with_the_model(make_trainer, tmp_path, capsys):
    trainer = make_trainer(config={"rcl_weight": 0.5}, max_steps=4, logging_steps=2, gradient_accumulation_steps=2)
    trainer.train()
    trainer.save_model()
    lines = json.loads((tmp_path / "out/trainer_state.json").read_text())["log_history"][:2]
    assert [line["loss"] for line in lines] == pytest.approx(
        [line["mlm_loss"] + line["rcl_loss"] / 2 for line in lines]
    )
    printed = capsys.readouterr()
    assert not printed.out
    assert "step 4: loss" in printed.err and "%" not in printed.err  # a bar is only for a terminal


def test_evaluation_is_fixed_whatever_the_seed(make_trainer):
    names = ["eval_loss", "eval_mlm_loss", "eval_rcl_loss", "eval_1_of_100", "eval_3_of_100"]
    first, second = make_trainer(seed=1).evaluate(), make_trainer(seed=2).evaluate()
    assert [first[name] for name in names] == [second[name] for name in names]


def test_accumulated_steps_equal_one_large_batch(make_trainer):
    weights = []
    for size, steps in ((8, 1), (2, 4)):
        arguments = {"per_device_train_batch_size": size, "gradient_accumulation_steps": steps, "max_grad_norm": 0}
        config = {"rcl_weight": 0, **NO_DROPOUT}
        trainer = make_trainer(str(size), config, max_steps=2, optim="sgd", learning_rate=0.5, **arguments)
        trainer.train()
        weights.append(trainer.model.state_dict())
    assert_close(*weights)


@pytest.mark.parametrize("step", [3, 4])
@pytest.mark.parametrize("negatives", [{}, {"extra_negatives": 1, "negative_sampling": "kmeans", "kmeans_clusters": 4}])
def test_resuming_gives_the_weights_of_an_unbroken_run(make_trainer, tmp_path, step, negatives):
    arguments = {"max_steps": 8, "save_steps": 1, "eval_strategy": "epoch", "use_cpu": True, **negatives}
    unbroken, resumed = make_trainer("unbroken", **arguments), make_trainer("resumed", **arguments)
    unbroken.train()
    resumed.train(resume_from_checkpoint=tmp_path / f"unbroken/checkpoint-{step}")  # an epoch has three steps
    assert_close(resumed.model.state_dict(), unbroken.model.state_dict(), rtol=0, atol=0)


def test_early_stopping_ends_the_run_and_loads_the_best_weights(make_trainer):
    trainer = make_trainer(max_steps=50, save_steps=1, early_stopping_patience=2, learning_rate=0.5)
    trainer.train()
    losses = logged(trainer, "eval_loss")
    assert len(losses) == losses.index(min(losses)) + 3 < 50
    assert trainer.evaluate()["eval_loss"] == pytest.approx(min(losses))


def test_the_schedule_ends_with_the_time_and_a_resumed_run_gets_what_is_left(make_trainer, monkeypatch, tmp_path):
    class Clock:
        monotonic = count(step=5).__next__  # each step takes five seconds

    monkeypatch.setattr("todkit.trainers.callbacks.time", Clock)
    arguments = {"max_minutes": 1, "logging_steps": 1, "save_steps": 0.5}
    trainer, resumed = make_trainer(**arguments), make_trainer("resumed", **arguments)
    assert trainer.train().global_step == 12
    assert logged(trainer, "learning_rate")[2:] == pytest.approx([1e-3 * (1 - n / 12) for n in range(1, 11)], rel=1e-3)
    assert resumed.train(str(tmp_path / "out/checkpoint-6")).global_step == 12


def test_a_new_head_starts_from_word_frequencies(backbone, tokenizer, tmp_path):
    BertModel.from_pretrained(backbone).save_pretrained(tmp_path)
    model = todkit.TodBertForPreTraining.from_backbone(tmp_path, tokenizer)
    data = [chat("taxi " * 30, "hotel " * 10)] * 50
    TodBertPreTrainer(model, TrainingArguments(str(tmp_path / "out")), train_dataset=data, processing_class=tokenizer)
    prior = model.cls.predictions.bias.exp()[tokenizer.convert_tokens_to_ids(["taxi", "hotel", "north"])]
    assert prior.tolist() == pytest.approx([0.75, 0.25, 0], abs=0.01)


def test_unusable_dialogues_are_counted_aloud(make_trainer, dialogues, caplog):
    assert len(make_trainer(data=[*dialogues, "hello", []], dev=None).train_examples) == 24
    assert "Left out 2 of 26 dialogues" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"per_device_train_batch_size": 1}, "a batch of one"),
        ({"data": [chat("a", "b")]}, "at least two usable dialogues"),
        ({"data": ["hello", "a taxi"]}, "None of the 2 dialogues has an assistant turn"),
        ({"data": [chat("a", "b"), {"text": "a"}]}, 'Dialogue 2 of the dataset: .* no "messages"'),
        ({"data": "logs.jsonl"}, "logs.jsonl: no such file"),
        ({"negative_sampling": "kmeans"}, "extra_negatives is 0"),
        ({"early_stopping_patience": 1, "eval_steps": 2, "save_steps": 3}, "saves whenever it evaluates"),
        ({"label_smoothing_factor": 0.1}, "no label smoothing"),
        ({"max_minutes": 0}, "max_minutes must be"),
    ],
)
def test_bad_input_is_refused_before_training(make_trainer, options, message):
    with pytest.raises(ValueError, match=message):
        make_trainer(**options)


def test_a_folder_that_holds_a_checkpoint_is_overwritten_only_when_told(make_trainer, tmp_path):
    first = make_trainer(max_steps=2, save_steps=2)
    first.train()
    first.save_model()
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    with pytest.raises(ValueError, match="already holds a checkpoint"):
        make_trainer(max_steps=1).train()
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before
    with pytest.raises(ValueError, match="min_lr"):  # a run that fails to start has replaced nothing
        make_trainer(overwrite_output_dir=True, lr_scheduler_type="cosine_with_min_lr").train()
    assert (tmp_path / "out/checkpoint-2").is_dir()
    make_trainer(max_steps=1, overwrite_output_dir=True).train()
    assert [path.name for path in tmp_path.glob("out/checkpoint-*")] == ["checkpoint-1"]


def test_early_stopping_has_enough_epochs_to_fire(make_trainer):
    assert make_trainer(early_stopping_patience=3).args.num_train_epochs == 30


def test_unusable_dev_data_is_refused_before_training(make_model, tokenizer, dialogues, tmp_path):
    args = TodBertTrainingArguments(str(tmp_path), eval_strategy="epoch")
    with pytest.raises(ValueError, match="None of the 1 dialogues"):
        TodBertPreTrainer(make_model(), args, train_dataset=dialogues, eval_dataset=["hi"], processing_class=tokenizer)


def test_resuming_refuses_other_settings_other_data_and_an_earlier_step(make_trainer, dialogues, tmp_path):
    make_trainer(max_steps=2, save_steps=1).train()
    with pytest.raises(ValueError, match="pooling was cls and is last_turn; the seed was 42 and is 1"):
        make_trainer(config={"pooling": "last_turn"}, seed=1).train(True)
    with pytest.raises(ValueError, match="the data's digest was"):
        make_trainer(data=dialogues[::-1]).train(True)
    with pytest.raises(ValueError, match="already holds a checkpoint"):
        make_trainer().train(tmp_path / "out/checkpoint-1")


def test_resuming_passes_over_a_half_written_checkpoint_and_adds_nothing_to_a_finished_run(make_trainer, monkeypatch):
    arguments = {"max_steps": 4, "save_steps": 2, "lr_scheduler_type": "constant", "use_cpu": True}
    unbroken = make_trainer("unbroken", **arguments)
    unbroken.train()
    broken = make_trainer(**arguments)
    save = broken._save_optimizer_and_scheduler

    def interrupted(folder):
        if folder.endswith("-4"):
            raise KeyboardInterrupt
        save(folder)

    monkeypatch.setattr(broken, "_save_optimizer_and_scheduler", interrupted)
    with pytest.raises(KeyboardInterrupt):
        broken.train()
    for _ in ("from step 2", "from the end"):
        resumed = make_trainer(**arguments)
        assert resumed.train(True).global_step == 4
        assert_close(resumed.model.state_dict(), unbroken.model.state_dict(), rtol=0, atol=0)


def test_a_diverged_run_stops_and_is_not_saved(make_trainer, tmp_path):
    with pytest.raises(ValueError, match="The loss is nan at step"):
        make_trainer(max_steps=9, learning_rate=1e30).train()
    assert not list(tmp_path.glob("out/*"))
