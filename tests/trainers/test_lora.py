import signal

import pytest
import torch
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import set_seed

import todkit
from tests.runs import Signal, broken_and_whole, build
from tests.tasks import HOTEL, assert_same_answers
from todkit import lora_config

JOBS = ["pretrain", "prototypes", "tracker", "acts", "response", "persona"]
LORA = {"lora_rank": 2, "max_steps": 3, "learning_rate": 1e-2, "count": 4, "per_device_train_batch_size": 2}


@torch.no_grad()
def loss_of(model, trainer):
    return model.eval()(**next(iter(trainer.get_eval_dataloader()))).loss


@pytest.mark.parametrize("job", JOBS)
def test_lora_trains_layers_markers_and_head_and_reloads_both_ways(job, backbones, tmp_path):
    trainer = build(job, backbones, tmp_path, save_strategy="steps", **LORA)
    model, before = trainer.model, {name: each.clone() for name, each in trainer.model.state_dict().items()}
    words = model.get_input_embeddings().weight.clone()
    trainer.train()
    trainer.save_model()

    changed = {name for name, each in model.state_dict().items() if not torch.equal(each, before[name])}
    assert any(".0." in name for name in changed) and not any("LayerNorm" in name or "ln_" in name for name in changed)
    assert job == "response" or any(part in name for name in changed for part in ("head.", "transform.", "predictor"))
    tokenizer = trainer.processing_class
    markers = [tokenizer.eos_token_id] if job == "persona" else [tokenizer.usr_token_id, tokenizer.sys_token_id]
    assert (model.get_input_embeddings().weight != words).any(1).nonzero()[:, 0].tolist() == sorted(markers)
    assert all(each.requires_grad for each in model.parameters())

    adapted = PeftModel.from_pretrained(build(job, backbones, tmp_path, **LORA).model, tmp_path / "adapter")
    for reloaded in (adapted, *(type(model).from_pretrained(each) for each in (tmp_path, tmp_path / "checkpoint-3"))):
        torch.testing.assert_close(loss_of(reloaded, trainer), loss_of(model, trainer), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("job", ["pretrain", "tracker"])
def test_lora_resumes_exactly(job, backbones, tmp_path):
    torch.testing.assert_close(*broken_and_whole(job, backbones, tmp_path, lora_rank=2), atol=0, rtol=0)


def test_lora_keeps_the_best_step_and_leaves_frozen_layers(backbones, tmp_path):
    options = {"frozen_layers": 1, "early_stopping_patience": 9, "eval_steps": 1, "greater_is_better": True}
    trainer = build("acts", backbones, tmp_path, metric_for_best_model="loss", **options, **LORA)
    lowest = trainer.model.bert.encoder.layer[0].output.dense.weight.clone()
    trainer.train()
    assert trainer.state.best_global_step == 1
    assert trainer.evaluate()["eval_loss"] == pytest.approx(trainer.state.best_metric, rel=1e-4)
    assert torch.equal(trainer.model.bert.encoder.layer[0].output.dense.weight, lowest)


@pytest.mark.parametrize("job", ["pretrain", "acts"])
def test_a_model_that_the_user_wrapped_trains_and_saves_its_adapter(job, backbones, tmp_path):
    options = LORA | {"lora_rank": None}
    plain = build(job, backbones, tmp_path, **options)
    wrapped = get_peft_model(plain.model, lora_config(plain.model))
    data = {"train_dataset": plain.train_dataset, "eval_dataset": plain.eval_dataset}
    trainer = type(plain)(wrapped, plain.args, processing_class=plain.processing_class, **data)
    before = loss_of(wrapped, plain)
    trainer.train()
    trainer.save_model()
    reloaded = PeftModel.from_pretrained(build(job, backbones, tmp_path, **options).model, tmp_path / "adapter")
    assert loss_of(wrapped, plain) != before
    torch.testing.assert_close(loss_of(reloaded, plain), loss_of(wrapped, plain))


@pytest.mark.parametrize("job", ["prototypes", "response"])
def test_a_model_that_the_user_wrapped_is_saved_whole(job, backbones, tmp_path):
    plain = build(job, backbones, tmp_path, save_strategy="steps", **LORA | {"lora_rank": None})
    config = LoraConfig(target_modules=["query"], modules_to_save=["head"] if job == "prototypes" else None)
    tokenizer, data = plain.processing_class, (plain.train_dataset, plain.eval_dataset)
    trainer = type(plain)(get_peft_model(plain.model, config), plain.args, None, *data, tokenizer)
    trainer.train()
    trainer.create_model_card()
    for _ in range(2):  # the second save must know the first one's files
        trainer.save_model()
    saved = todkit.load(tmp_path).model
    assert saved.index.texts if job == "response" else saved.config.oos_threshold is not None
    assert_same_answers(saved.answer(tokenizer, [HOTEL]), trainer.model.eval().answer(tokenizer, [HOTEL]))
    assert "Peft" not in (tmp_path / "README.md").read_text()
    trainer.train(resume_from_checkpoint=True)


def test_an_adapter_that_would_be_saved_without_the_head_is_refused(backbones, tmp_path):
    plain = build("prototypes", backbones, tmp_path)
    plain.model.add_adapter(LoraConfig(target_modules=["query"]))
    with pytest.raises(todkit.UsageError, match="Use get_peft_model"):
        type(plain)(plain.model, plain.args, None, plain.train_dataset, None, plain.processing_class)


@pytest.mark.parametrize(("job", "task_type"), [("intent", "SEQ_CLS"), ("persona", "SEQ_2_SEQ_LM")])
def test_a_model_wrapped_for_a_peft_task_type_trains(job, task_type, backbones, tmp_path):
    plain = build(job, backbones, tmp_path, **LORA | {"lora_rank": None})
    config = lora_config(plain.model)
    config.task_type = task_type
    wrapped = get_peft_model(plain.model, config)
    trainer = type(plain)(wrapped, plain.args, None, plain.train_dataset, plain.train_dataset, plain.processing_class)
    before = trainer.evaluate()["eval_loss"]
    trainer.train()
    trainer.save_model()
    reloaded = PeftModel.from_pretrained(build(job, backbones, tmp_path, **LORA).model, tmp_path / "adapter")
    assert trainer.evaluate()["eval_loss"] != before
    torch.testing.assert_close(loss_of(reloaded, trainer), loss_of(wrapped, trainer))


def test_an_adapter_is_never_resumed_on_top_of_itself(backbones, tmp_path):
    whole, stopped = (build("tracker", backbones, tmp_path / name, **LORA) for name in ("whole", "stopped"))
    set_seed(0)
    whole.train()
    stopped.add_callback(Signal(2, signal.SIGTERM))
    set_seed(0)
    with pytest.raises(SystemExit):
        stopped.train()
    stopped.train(resume_from_checkpoint=True)
    torch.testing.assert_close(stopped.model.state_dict(), whole.model.state_dict(), atol=0, rtol=0)

    merged = build("tracker", [str(tmp_path / "stopped/checkpoint-2")], tmp_path / "stopped", **LORA)
    with pytest.raises(ValueError, match="weights under the adapter"):
        merged.train(resume_from_checkpoint=True)
