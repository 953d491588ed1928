import json
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from transformers import TrainerCallback

from tests.fresh import printed_by
from tests.runs import Signal, broken_and_whole, build
from todkit.cli.main import main

RUN = {"dropout": True, "max_steps": 7, "per_device_train_batch_size": 2, "save_strategy": "steps", "save_steps": 2}

# One import of torch serves all the kills: each run is a fork, which dies in the n-th call of a function.
KILL = """
import json, os, signal, torch, transformers
from tests.runs import build
import todkit.trainers.tasks.pretraining

backbones, folder, arguments, points = json.loads(os.environ["PLAN"])
build("pretrain", backbones, f"{folder}/unused")  # imports and data that every fork would otherwise load again
for name, (owner, function, call) in points.items():
    if child := os.fork():
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL, name
        continue
    real, calls = getattr(eval(owner), function), []

    def dying(*args, **options):
        calls.append(None)
        if len(calls) == call:
            for path in (each for each in args if isinstance(each, str) and os.path.isdir(os.path.dirname(each))):
                if not os.path.isdir(path):
                    with open(path, "w") as half_written:
                        half_written.write('{"glob')
            os.kill(os.getpid(), signal.SIGKILL)
        return real(*args, **options)

    setattr(eval(owner), function, dying)
    trainer = build("pretrain", backbones, f"{folder}/{name}", save_total_limit=1, **arguments)
    trainer.train()
    trainer.save_model()
    os._exit(0)
"""
POINTS = {
    "in a step": ("transformers.Trainer", "training_step", 4),
    "before the weights": ("transformers.PreTrainedModel", "save_pretrained", 2),
    "in the optimizer's file": ("torch", "save", 6),
    "in the generators' file": ("torch", "save", 8),
    "in the state": ("transformers.TrainerState", "save_to_json", 2),
    "while the step before is deleted": ("todkit.trainers.saving", "remove_folder", 1),
    "in the final save": ("transformers.PreTrainedModel", "save_pretrained", 5),
}


@pytest.fixture(scope="module")
def unbroken(backbones, tmp_path_factory):
    trainer = build("pretrain", backbones, tmp_path_factory.mktemp("unbroken"), **RUN)
    trainer.train()
    return trainer.model.state_dict()


@pytest.fixture(scope="module")
def killed(backbones, tmp_path_factory):
    folder = tmp_path_factory.mktemp("killed")
    plan = json.dumps([backbones, str(folder), RUN, POINTS])
    printed_by(KILL, folder, os.environ | {"PLAN": plan})
    return folder


def assert_resumes(backbones, folder, unbroken):
    trainer = build("pretrain", backbones, folder, **RUN)
    assert trainer.train(resume_from_checkpoint=True).global_step == RUN["max_steps"]
    trainer.save_model()
    for name, weight in load_file(folder / "model.safetensors").items():
        assert torch.equal(weight, unbroken[name])


@pytest.mark.parametrize("point", POINTS)
def test_a_killed_run_resumes_to_the_same_weights(point, killed, unbroken, backbones):
    assert_resumes(backbones, killed / point, unbroken)


@pytest.mark.parametrize("step", [1, 2, 5, 7], ids=["first", "saved anyway", "end of epoch", "last"])
def test_ctrl_c_saves_and_says_how_to_resume(step, unbroken, backbones, tmp_path, caplog):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
    try:
        trainer = build("pretrain", backbones, tmp_path, **RUN)
        trainer.add_callback(Signal(step, signal.SIGINT))
        with pytest.raises(KeyboardInterrupt):
            trainer.train()
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert f"checkpoint-{step}. To go on, repeat the command with --resume_from_checkpoint" in caplog.text
    assert_resumes(backbones, tmp_path, unbroken)


@pytest.mark.parametrize("job", ["prototypes", "tracker", "response", "persona"])
def test_sigterm_in_any_job_resumes_exactly(job, backbones, tmp_path):
    torch.testing.assert_close(*broken_and_whole(job, backbones, tmp_path, count=4), atol=0, rtol=0)


@pytest.mark.slow
def test_sigterm_to_the_commands_whole_group_saves_and_ends_it(backbone, tmp_path):
    words = ["pretrain", "--model", backbone, "--output_dir", str(tmp_path), "--max_eval_dialogues=2"]
    words += ["--per_device_train_batch_size=2", "--logging_steps=1", "--dataloader_num_workers=1"]
    command = [sys.executable, "-m", "todkit", *words]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as run:
        next(line for line in run.stderr if "step 1: " in line)
        os.killpg(run.pid, signal.SIGTERM)
        said = run.stderr.read()
    assert run.returncode == 143
    assert "--resume_from_checkpoint" in said and "Traceback" not in said
    (saved,) = tmp_path.glob("checkpoint-*")
    assert main([*words, "--resume_from_checkpoint", f"--max_steps={int(saved.name[11:]) + 1}"]) == 0


@pytest.mark.parametrize("room", [10_000, 120_000], ids=["in the code", "in the optimizer"])
def test_a_full_disk_names_the_last_whole_checkpoint(room, unbroken, backbones, tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    class FillDisk(TrainerCallback):
        def on_save(self, *args, **_):
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))

    trainer = build("pretrain", backbones, tmp_path, save_total_limit=1, **RUN)
    trainer.add_callback(FillDisk())
    try:
        with pytest.raises(OSError, match=r"(?s)Could not save .*checkpoint-4.*goes on from .*checkpoint-2"):
            trainer.train()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.name for path in tmp_path.iterdir() if path.suffix != ".py"] == ["checkpoint-2"]
    assert_resumes(backbones, tmp_path, unbroken)


def test_weights_that_a_step_made_non_finite_are_not_saved(backbones, tmp_path):
    class Spoil(TrainerCallback):
        def on_optimizer_step(self, args, state, control, model, **_):
            if state.global_step == 3:
                model.bert.embeddings.LayerNorm.bias.data[0] = torch.nan

    trainer = build("pretrain", backbones, tmp_path, **RUN)
    trainer.add_callback(Spoil())
    for attempt in (trainer.train, trainer.save_model):
        with pytest.raises(ValueError, match="is not finite at step 4"):
            attempt()
    assert [path.name for path in tmp_path.iterdir() if path.suffix != ".py"] == ["checkpoint-2"]


def test_a_best_metric_that_the_dev_data_cannot_give_is_named(backbones, tmp_path):
    trainer = build("pretrain", backbones, tmp_path, early_stopping_patience=1, metric_for_best_model="1_of_100")
    with pytest.raises(ValueError, match=r"gives only loss, .*1_of_12.* Resume from .*checkpoint-"):
        trainer.train()
    mended = build("pretrain", backbones, tmp_path, early_stopping_patience=1, metric_for_best_model="1_of_12")
    assert mended.train(resume_from_checkpoint=True).global_step > trainer.state.global_step


def test_a_run_that_had_stopped_early_does_not_go_on(backbones, tmp_path):
    options = {"early_stopping_patience": 1, "eval_steps": 1, "learning_rate": 0, "max_steps": 9}
    assert build("pretrain", backbones, tmp_path, **options).train().global_step == 2
    assert build("pretrain", backbones, tmp_path, **options).train(resume_from_checkpoint=True).global_step == 2


def test_an_earlier_runs_checkpoints_outlive_a_failed_first_save(backbones, tmp_path, monkeypatch):
    build("pretrain", backbones, tmp_path, **RUN).train()
    trainer = build("pretrain", backbones, tmp_path, overwrite_output_dir=True, **RUN | {"max_steps": 1})
    monkeypatch.setattr(trainer.processing_class, "save_pretrained", lambda folder: Path(folder).write_text(""))
    with pytest.raises(OSError, match=r"goes on from .*checkpoint-7"):
        trainer.train()
