"""A step off the CPU. Tensors on the `meta` device have no values, so any wait for the device raises."""

import logging
from types import SimpleNamespace

import pytest
import torch
from torch._dynamo.utils import counters
from transformers import Trainer, TrainerCallback, TrainingArguments

import todkit
from tests.runs import EVERY_TRAINER, build
from tests.speed import slow
from todkit.cli.main import main
from todkit.errors import UsageError
from todkit.trainers.run import fit_batch


@pytest.mark.parametrize(
    ("job", "arguments"),
    [
        *((job, {}) for job in [*EVERY_TRAINER, "causal-pretrain", "prototypes", "dst", "lm"]),
        ("fast-pretrain", {"mini_batch_size": 2}),
        ("causal-response", {"mini_batch_size": 2}),
    ],
)
def test_steps_read_nothing_from_the_device(job, arguments, backbones, tmp_path, monkeypatch):
    class Done(Exception):
        pass

    class Stop(TrainerCallback):
        def on_step_end(self, args, state, control, **_):
            if state.global_step == 2:
                raise Done

    run = {"per_device_train_batch_size": 4, "gradient_accumulation_steps": 2, "max_minutes": 9, "optim": "sgd"}
    trainer = build(job, backbones, tmp_path, options={"callbacks": [Stop]}, **run, **arguments)
    trainer.model.to("meta")
    trainer.accelerator.device_placement = False
    monkeypatch.setattr(TrainingArguments, "device", torch.device("meta"))
    with pytest.raises(Done):
        trainer.train()
    assert trainer.losses.sums and all(each.is_meta for each in trainer.losses.sums.values())


@pytest.mark.parametrize(
    "moment", [{"logging_steps": 3}, {"save_strategy": "steps", "save_steps": 3}, {"max_steps": 3}], ids=str
)
def test_a_bad_loss_on_a_device_is_found_before_a_log_line_a_save_or_the_end(moment, backbones, tmp_path, monkeypatch):
    trainer = build("intent", backbones, tmp_path, **{"max_steps": 9, "per_device_train_batch_size": 2} | moment)
    monkeypatch.setattr(type(trainer), "training_step", Trainer.training_step)  # without the CPU's check at each step

    def spoil(model, inputs, outputs):  # the weights stay finite
        outputs["loss"] = outputs["loss"] + (torch.inf if trainer.state.global_step == 0 else 0)

    trainer.model.register_forward_hook(spoil)
    with pytest.raises(UsageError, match="The loss is inf at step 3"):
        trainer.train()
    assert not list(tmp_path.iterdir())


@torch._dynamo.config.patch(specialize_float=True)  # spares a second trace
@pytest.mark.parametrize("job", ["intent", *slow(*(job for job in EVERY_TRAINER if job != "intent"))])
def test_compiled_batches_of_new_lengths_do_not_recompile(job, backbones, tmp_path):
    graphs = []

    class Count(TrainerCallback):
        def on_step_end(self, *_, **__):
            graphs.append(counters["stats"]["unique_graphs"])

    run = {"max_steps": 4, "per_device_train_batch_size": 3, "count": 12, "optim": "sgd"}
    torch.compiler.reset()
    counters.clear()
    plain = build(job, backbones, tmp_path, **run)
    plain.train()
    compiled = build(job, backbones, tmp_path, options={"callbacks": [Count]}, torch_compile_backend="eager", **run)
    compiled.train()
    assert graphs[0] == graphs[-1] > 0
    torch.testing.assert_close(compiled.model.state_dict(), plain.model.state_dict())


@pytest.mark.parametrize("has_bf16", ["_is_avx512_bf16_supported", "_is_amx_tile_supported", None])
def test_a_fast_recipe_takes_bf16_on_a_cpu_that_has_it(has_bf16, monkeypatch, tmp_path, caplog):
    for name in ("_is_avx512_bf16_supported", "_is_amx_tile_supported"):
        monkeypatch.setattr(torch.cpu, name, lambda has=name == has_bf16: has)

    def arguments(recipe, **flags):
        recipe = todkit.get_recipe("intent", recipe)
        return todkit.TodBertTaskArguments(str(tmp_path), use_cpu=True, **recipe.arguments, **flags)

    assert (arguments("fast").bf16, arguments("fast").optim) == (bool(has_bf16), "adamw_torch_fused")
    assert not arguments("paper").bf16 and not arguments("fast", bf16=False).bf16
    assert arguments("paper", bf16=True).bf16
    assert ("many times slower" in caplog.text) == (not has_bf16)


@pytest.mark.parametrize(
    ("examples", "gigabytes", "flags", "saved", "size"),
    [
        (10**6, 80, {}, {}, 256),
        (10**6, 8, {}, {}, 128),
        (15_000, 80, {}, {}, 64),
        (300, 80, {}, {}, 32),
        (10**6, 80, {"per_device_train_batch_size": 4}, {}, 4),
        (10**6, 80, {}, {"per_device_train_batch_size": 32}, 32),
    ],
)
def test_a_fast_recipe_fills_a_gpu_and_says_how(examples, gigabytes, flags, saved, size, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "todkit")
    monkeypatch.setattr(TrainingArguments, "_setup_devices", torch.device("cuda"))
    monkeypatch.setattr(TrainingArguments, "distributed_state", None, raising=False)
    monkeypatch.setattr(TrainingArguments, "_n_gpu", 1, raising=False)
    monkeypatch.setattr(TrainingArguments, "_validate_args", lambda self: None)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: True)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: SimpleNamespace(total_memory=gigabytes * 1e9))
    monkeypatch.setattr("os.cpu_count", lambda: 4)
    fit_batch(todkit.TodBertTaskArguments(**todkit.get_recipe("intent").arguments | flags), examples, saved)
    assert f"bf16, optim adamw_torch_fused, per_device_train_batch_size {size}, dataloader_num_workers 3" in caplog.text


@pytest.mark.parametrize("job", ["persona", "lm", "lm-from-scratch"])
def test_a_generative_recipe_suits_stock_arguments(job, tmp_path):
    recipe = todkit.get_recipe(job)
    stock = TrainingArguments(str(tmp_path), **recipe.arguments)
    fitted = todkit.PersonaSparseTrainingArguments(str(tmp_path), **recipe.arguments | recipe.machine)
    assert fitted.fit_machine and fitted.batch_size_range[0] == stock.per_device_train_batch_size


def test_the_persona_command_fits_the_machine(gpt2_backbone, tmp_path):
    words = ["train", "persona", "--model", gpt2_backbone, "--output_dir", str(tmp_path), "--max_steps=1"]
    assert main([*words, "--max_eval_dialogues=1"]) == 0
    args = torch.load(tmp_path / "training_args.bin", weights_only=False)
    assert (args.fit_machine, args.batch_size_range) == (True, [1, 8])


def test_a_batch_size_flag_holds_even_where_it_is_the_recipes(backbone, tmp_path):
    words = ["pretrain", "--model", backbone, "--output_dir", str(tmp_path), "--max_steps=1", "--max_eval_dialogues=2"]
    assert main([*words, "--per_device_train_batch_size=32"]) == 0
    assert torch.load(tmp_path / "training_args.bin", weights_only=False).batch_size_range is None
