"""A save removes or replaces only what todkit wrote, and a finished run leaves no checkpoint that nobody asked for."""

import os
import re
import signal
import tarfile
from pathlib import Path

import numpy as np
import pytest
from transformers import TrainingArguments

import todkit
from tests.runs import Signal, build
from tests.trainers.test_saving import files_of, put
from todkit.cli.main import main
from todkit.configuration.ownership import saved_files
from todkit.errors import UsageError
from todkit.trainers.output_folder import foreign_files

IN_THE_WAY = [
    *("config.json", "generation_config.json", "tokenizer.json", "model.safetensors", "trainer_state.json"),
    *("training_args.bin", "adapter/adapter_config.json", "todkit_modeling_tod_intent.py", "checkpoint-5/notes.txt"),
]
BYSTANDERS = [
    *("_partial/a", "_whole/a", "_moving/a", "_lock", "adapter/main.py", "model.bin", "pytorch_model.bin"),
    *("handler.py", "requirements.txt", "README.md", "todkit_configuration_mine.py", "checkpoint-best/a"),
]


def run(backbones, folder, job="intent", **arguments):
    trainer = build(job, backbones, folder, count=4, **{"max_steps": 2} | arguments)
    trainer.train()
    trainer.save_model()
    return trainer


def checkpoints(folder):
    return sorted(path.name for path in folder.glob("checkpoint-*"))


@pytest.mark.parametrize("name", IN_THE_WAY)
def test_a_users_file_in_the_way_is_named_before_training(name, backbones, tmp_path):
    folder, named = put({name: b"{}"}, tmp_path / "out"), re.escape(name.removesuffix("/notes.txt"))
    trainer = build("intent", backbones, folder, count=4, max_steps=1)
    for trainer.args.overwrite_output_dir in (False, True):
        with pytest.raises(UsageError, match=f"cannot tell that it wrote: .*{named}"):
            trainer.train()
    if not name.startswith("checkpoint"):
        with pytest.raises(UsageError, match=named):
            trainer.save_model(folder)
    assert trainer.state.global_step == 0 and files_of(folder) == {name: b"{}"}


def test_a_users_other_files_outlive_a_run_and_its_overwriting(backbones, tmp_path):
    own = dict.fromkeys(BYSTANDERS, b"mine")
    put(own, tmp_path)
    run(backbones, tmp_path, "response", lora_rank=2, save_strategy="steps")
    assert own.items() <= files_of(tmp_path).items() and "adapter/adapter_config.json" in files_of(tmp_path)
    run(backbones, tmp_path, overwrite_output_dir=True, save_strategy="steps", max_steps=1)
    assert own.items() <= files_of(tmp_path).items()
    assert (
        not {"adapter/adapter_config.json", "responses.index", "checkpoint-2/config.json"} & files_of(tmp_path).keys()
    )
    for name in ("generation_config.json", "checkpoint-1/notes.txt"):  # also beside a model of ours
        (tmp_path / name).write_text("{}")
        with pytest.raises(UsageError, match=name):
            run(backbones, tmp_path, overwrite_output_dir=True)
        (tmp_path / name).unlink()


@pytest.mark.parametrize(
    "name", ["config.json", "model.safetensors", "tokenizer.json", "todkit_tokenization_todbert.py"]
)
def test_save_pretrained_replaces_no_file_of_the_users(name, backbones, tmp_path):
    trainer, folder = build("intent", backbones, tmp_path / "run", count=4), put({name: b"{}"}, tmp_path / "out")
    with pytest.raises(UsageError, match=name):
        (trainer.processing_class if "tokeniz" in name else trainer.model).save_pretrained(folder)
    assert files_of(folder) == {name: b"{}"}


def test_save_pretrained_can_be_repeated_after_a_kill_at_any_file(backbones, tmp_path, monkeypatch):
    trainer, replace, states = build("intent", backbones, tmp_path / "run", count=4), os.replace, []
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", lambda *paths: (states.append(files_of(tmp_path / "out")), replace(*paths)))
        for part in (trainer.model, trainer.processing_class):
            part.save_pretrained(tmp_path / "out")
    assert len(states) > 5
    for state in states:
        shown = {name: data for name, data in state.items() if "/" not in name}
        assert saved_files(put(shown, tmp_path / "again")) == shown.keys()


def test_the_first_releases_models_and_runs_are_known_as_ours(backbones, tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "releases/0.1.0/files.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    for name in ("intent", "response", "tracker", "joint", "pretrain"):
        assert saved_files(tmp_path / name) == files_of(tmp_path / name).keys()
    assert not [file for each in tmp_path.glob("run-*/checkpoint-3") for file in foreign_files(each)]
    for name in ("response", "run-acts"):
        run(backbones, tmp_path / name, overwrite_output_dir=True, save_strategy="steps")
        assert checkpoints(tmp_path / name) == ["checkpoint-2"] and "intent" in todkit.load(tmp_path / name)("a taxi")
    with pytest.raises(UsageError, match=r"config\.json"):  # a stock model is somebody else's
        run(backbones, tmp_path / "bert", overwrite_output_dir=True)


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ({}, False),
        ({"early_stopping_patience": 1, "eval_steps": 1, "learning_rate": 0, "max_steps": 9}, False),
        ({"max_minutes": 1e-6, "max_steps": -1}, False),
        ({"max_minutes": 1e-6}, True),
        ({"save_steps": 500}, True),
        ({"save_strategy": "steps"}, True),
        ({"save_total_limit": 2}, True),
        ({"stock": True}, False),
        ({"stock": True, "save_total_limit": 2}, True),
    ],
    ids=str,
)
def test_checkpoints_stay_only_if_asked_for_or_the_run_can_go_on(given, kept, backbones, tmp_path):
    like, given = build("pretrain", backbones, tmp_path / "out", count=4), {"max_steps": 2} | given
    args = (TrainingArguments if given.pop("stock", False) else like.arguments_class)(str(tmp_path / "out"), **given)
    trainer = type(like)(like.model, args, None, like.train_dataset, like.eval_dataset, like.processing_class)
    trainer.train()
    trainer.save_model(tmp_path / "elsewhere")
    assert checkpoints(tmp_path / "out")
    trainer.save_model()
    assert bool(checkpoints(tmp_path / "out")) == kept


def test_an_interrupted_runs_checkpoint_stays_until_it_has_finished(backbones, tmp_path):
    trainer = build("intent", backbones, tmp_path, count=4, max_steps=2)
    trainer.add_callback(Signal(1, signal.SIGTERM))
    with pytest.raises(SystemExit):
        trainer.train()
    trainer.save_model()
    assert checkpoints(tmp_path) == ["checkpoint-1"]
    run(backbones, tmp_path, resume_from_checkpoint=True)
    assert not checkpoints(tmp_path)


def test_saves_that_were_asked_for_outlive_a_resumed_run_that_asks_for_none(backbones, tmp_path):
    run(backbones, tmp_path, save_strategy="steps")
    run(backbones, tmp_path, resume_from_checkpoint=True, max_steps=3)
    assert checkpoints(tmp_path) == ["checkpoint-2"]


@pytest.mark.parametrize("name", ["report.html", "README.md", "embeddings.npy"])
def test_the_limit_on_checkpoints_spares_one_that_holds_a_users_file(name, backbones, tmp_path):
    saves = {"save_strategy": "steps", "save_steps": 1, "save_total_limit": 1}
    run(backbones, tmp_path, max_steps=1, **saves)
    with (tmp_path / "checkpoint-1" / name).open("wb") as file:
        np.save(file, [1])
    with pytest.raises(UsageError, match=name):  # the stock loop would delete all but the best
        run(backbones, tmp_path, resume_from_checkpoint=True, metric_for_best_model="loss", **saves)
    run(backbones, tmp_path, resume_from_checkpoint=True, max_steps=3, **saves)
    assert checkpoints(tmp_path) == ["checkpoint-1", "checkpoint-3"]


@pytest.mark.parametrize(
    ("flags", "kept"), [([], []), (["--save_total_limit=2"], [3]), (["--save_steps=1"], [2, 3])], ids=str
)
def test_a_command_keeps_checkpoints_only_if_a_flag_asks(flags, kept, backbone, tmp_path):
    (data := tmp_path / "logs.jsonl").write_text('[{"role":"user","content":"a"},{"role":"assistant","content":"b"}]\n')
    command = ["pretrain", str(data), f"--model={backbone}", f"--output_dir={tmp_path}", "--max_steps=3", *flags]
    assert main([*command, "--anchor_weight=0", "--rcl_weight=0"]) == 0
    assert checkpoints(tmp_path) == [f"checkpoint-{step}" for step in kept]


def test_a_run_that_left_time_for_its_last_stage_has_finished(backbone, tmp_path, capsys):
    rows = "".join(f"taxi {'a ' * number},intent_{number % 2}\n" for number in range(30))
    (data := tmp_path / "a.csv").write_text(f"text,intent\n{rows}")
    command = ["train", "intent", str(data), f"--model={backbone}", f"--output_dir={tmp_path}", "--max_minutes=0.03"]
    assert main(command) == 0 and "Last stage" in capsys.readouterr().err
    assert not checkpoints(tmp_path)
