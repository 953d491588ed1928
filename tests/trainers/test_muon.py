import json

import pytest
import torch
from peft import LoraConfig
from transformers import TrainerCallback

from tests.runs import Gradients, broken_and_whole, build
from todkit.trainers.muon import orthogonalize, step_matrices


class Weights(TrainerCallback):
    def __init__(self):
        self.steps = []

    def on_step_begin(self, args, state, control, model, **_):
        self.steps.append({name: each.detach().clone() for name, each in model.named_parameters()})

    on_train_end = on_step_begin


def watched(job, backbones, folder, **arguments):
    trainer = build(job, backbones, folder, lr_scheduler_type="constant", per_device_train_batch_size=3, **arguments)
    trainer.add_callback(weights := Weights())
    trainer.add_callback(gradients := Gradients())
    trainer.train()
    return weights.steps, gradients.steps


@pytest.mark.parametrize("shape", [(6, 6), (6, 20), (20, 6)])
def test_orthogonalizing_keeps_the_directions_and_evens_out_their_sizes(shape):
    left, _, right = torch.linalg.svd(torch.randn(2, *shape), full_matrices=False)
    sizes = torch.logspace(0, -2.5, 6) * torch.tensor([[1e-3], [1e3]])
    found = left.mT @ orthogonalize(left * sizes[:, None] @ right) @ right.mT
    values = found.diagonal(dim1=1, dim2=2)
    torch.testing.assert_close(found, values.diag_embed(), atol=1e-3, rtol=0)
    assert ((values - 1).abs() < 0.6).all()


def test_a_large_gradient_with_one_direction_does_not_overshoot():
    gradient = torch.randn(384, 1) * torch.randn(3072)
    assert torch.linalg.matrix_norm(orthogonalize(gradient[None]), 2) < 1.6


@pytest.mark.parametrize("fused", [False, True])
def test_a_step_that_overflows_fp16_moves_nothing(fused):
    weight, scaler = torch.nn.Parameter(torch.randn(4, 4)), torch.amp.GradScaler("cpu")
    optimizer = torch.optim.AdamW([{"params": [weight], "muon": 1.0}], fused=fused)
    optimizer.register_step_pre_hook(step_matrices)
    for size, moves in ((1.0, True), (torch.inf, False), (1.0, True)):
        before = weight.detach().clone()
        scaler.scale(size * weight.square().sum()).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
        assert weight.isfinite().all() and weight.equal(before) != moves


def test_orthogonalizing_leaves_zeros_alone():
    assert not orthogonalize(torch.zeros(1, 3, 4)).any()


@pytest.mark.parametrize("job", ["causal-response", "all", "persona"])
def test_only_the_layers_matrices_take_muon_steps(job, backbones, tmp_path):
    (start, stock), _ = watched(job, backbones, tmp_path / "stock", max_steps=1)
    weights, (first, second) = watched(job, backbones, tmp_path / "muon", max_steps=2, muon_factor=5, weight_decay=0)
    matrices = [name for name in start if start[name].ndim == 2 and (".layer." in name or ".h." in name)]
    assert len(matrices) >= 8
    assert all(torch.equal(weights[1][name], stock[name]) for name in start.keys() - matrices)
    for name in matrices:
        momentum = 0.8 * 0.2 * first[name] + 0.2 * second[name]
        step = (
            5e-3 * 0.2 * max(start[name].shape) ** 0.5 * orthogonalize((0.8 * momentum + 0.2 * second[name])[None])[0]
        )
        torch.testing.assert_close(weights[1][name] - weights[2][name], step, atol=1e-5, rtol=0)


def test_weight_decay_reaches_the_matrices(backbones, tmp_path):
    (start, plain), (_, decayed) = (
        watched("response", backbones, tmp_path / str(rate), max_steps=1, muon_factor=5, weight_decay=rate)[0]
        for rate in (0, 10)
    )
    name = "bert.encoder.layer.0.output.dense.weight"
    torch.testing.assert_close(plain[name] - decayed[name], 5e-3 * 10 * start[name])


def test_lora_adapters_keep_the_stock_optimizer(backbones, tmp_path):
    ends = [
        watched("response", backbones, tmp_path / str(factor), max_steps=2, lora_rank=2, muon_factor=factor)[0][-1]
        for factor in (0, 5)
    ]
    torch.testing.assert_close(*ends, atol=0, rtol=0)


@pytest.mark.parametrize("optim", ["adamw_torch_fused", "adagrad"])
def test_a_stopped_run_resumes_to_the_same_weights(optim, backbones, tmp_path):
    ends = broken_and_whole("causal-response", backbones, tmp_path, muon_factor=5, optim=optim)
    torch.testing.assert_close(*ends, atol=0, rtol=0)


@pytest.mark.parametrize(("own", "expected"), [(None, 5), ("optimizer", 0), ("adapter", 0)])
def test_settings_and_card_give_the_factor_that_was_in_effect(own, expected, backbones, tmp_path, caplog):
    trainer = build("response", backbones, tmp_path, max_steps=1, save_strategy="no", muon_factor=5)
    if own == "optimizer":
        trainer.optimizer = torch.optim.SGD(trainer.model.parameters())
    elif own == "adapter":
        trainer.model.add_adapter(LoraConfig(target_modules=["query"]))
    trainer.train()
    trainer.create_model_card()
    assert (trainer.saver.settings["muon_factor"], trainer.args.muon_factor) == (expected, 5)
    assert ("muon_factor" in (tmp_path / "README.md").read_text()) == bool(expected)
    assert ("already has an optimizer" in caplog.text) == (own == "optimizer")


def test_a_checkpoint_that_lost_its_settings_resumes_with_muon(backbones, tmp_path):
    build("response", backbones, tmp_path, max_steps=1, save_strategy="steps", muon_factor=5).train()
    (tmp_path / "checkpoint-1/run_settings.json").unlink()
    assert build("response", backbones, tmp_path, max_steps=2, muon_factor=5).train(True).global_step == 2


def test_a_run_from_before_muon_resumes_with_its_own_flags(backbones, tmp_path):
    arguments = {"max_steps": 2, "per_device_train_batch_size": 3, "save_strategy": "steps", "save_steps": 1}
    (whole := build("response", backbones, tmp_path / "old", **arguments)).train()
    file = tmp_path / "old/checkpoint-1/run_settings.json"
    file.write_text(json.dumps({k: v for k, v in json.loads(file.read_text()).items() if k != "muon_factor"}))
    with pytest.raises(ValueError, match=r"muon_factor was 0\.0 and is 5"):
        build("response", backbones, tmp_path / "new", muon_factor=5, **arguments).train(file.parent)
    (resumed := build("response", backbones, tmp_path / "new", **arguments)).train(file.parent)
    torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict(), atol=0, rtol=0)


def test_a_run_with_muon_does_not_resume_without_it(backbones, tmp_path):
    build("response", backbones, tmp_path, max_steps=1, save_strategy="steps", muon_factor=5).train()
    with pytest.raises(ValueError, match="muon_factor was 5 and is 0"):
        build("response", backbones, tmp_path, max_steps=2).train(resume_from_checkpoint=True)
