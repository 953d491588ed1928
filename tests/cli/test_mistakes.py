"""A user's mistake ends in one message and status 2. A fault of ours keeps its traceback."""

import shlex
import shutil
from pathlib import Path

import pytest

from tests.demo_checkpoints import save
from tests.dialogues import write_lines
from tests.tasks import HOTEL, TAXI, lively_model
from todkit.cli.main import main

TRAIN = "train intent a.jsonl --output_dir out --model base --max_steps 1 "
WRONG_FLAGS = [
    "--eval_strategy sometimes --eval_data b.jsonl",
    "--optim nope",
    "--optim adamw_bnb_8bit",
    "--optim_args nope",
    "--adam_beta1 2",
    "--lr_scheduler_type nope",
    "--lr_scheduler_type cosine_with_min_lr",
    """--lr_scheduler_kwargs '{"nope": 1}'""",
    "--report_to nope",
    "--report_to wandb",
    "--log_level nope",
    "--debug nope",
    "--deepspeed nope.json",
    "--accelerator_config nope",
    "--load_best_model_at_end",
    "--early_stopping_patience 1 --metric_for_best_model nope --eval_data b.jsonl",
    "--dataloader_num_workers -1",
    "--torch_compile_backend nope",
    "--push_to_hub --hub_model_id 'a b/c/d'",
    "--initializer_range -1",
    "--temperature nan",
    "--encoding nope",
]


@pytest.fixture
def files(backbone, tokenizer, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(backbone, "base")
    save(tmp_path / "model", lively_model("intent", backbone, tokenizer), tokenizer)
    write_lines(tmp_path / "a.jsonl", [HOTEL])
    write_lines(tmp_path / "b.jsonl", [TAXI])


def assert_refused(line, capsys):
    assert main(shlex.split(line)) == 2
    assert "todkit: error: " in capsys.readouterr().err


@pytest.mark.parametrize("flags", WRONG_FLAGS)
def test_wrong_training_flags(flags, files, capsys):
    assert_refused(TRAIN + flags, capsys)


@pytest.mark.parametrize("content", [b"", b"\xff\xfe", None, b"[1]", b"null", b'"text"'])
@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer.json"])
def test_a_damaged_or_missing_file_of_a_checkpoint(name, content, files, capsys):
    for path in (Path("model", name), Path("base", name)):
        path.unlink() if content is None else path.write_bytes(content)
    for line in ("predict model a.jsonl", "evaluate model a.jsonl", "export model to --format transformers", TRAIN):
        assert_refused(line, capsys)


@pytest.mark.parametrize(
    "line",
    [
        "predict a.jsonl a.jsonl",
        "predict 'a b/c/d' a.jsonl",
        "predict '' a.jsonl",
        "predict model model/model.safetensors",
        "predict model a.jsonl --oos_threshold nan",
        "evaluate base a.jsonl",
        "chat model",
        "train dst a.jsonl --output_dir out --model base --ontology model/model.safetensors",
        "convert a.jsonl --split nope",
        "train lm a.jsonl --output_dir out --tokenizer .",
        "train lm a.jsonl --output_dir out --n_layer 1 --n_inner -1",
        "train lm a.jsonl --output_dir out --n_layer 1 --initializer_range -1",
    ],
)
def test_wrong_names(line, files, capsys):
    assert_refused(line, capsys)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--gradient_checkpointing_kwargs nope", "expected a JSON object"),
        ("--seed 1.5", "expected a whole number, not '1.5'"),
        ("--learning_rate fast", "expected a number, not 'fast'"),
        ("--overwrite_output_dir b.jsonl", "put DATA before the flags"),
    ],
)
def test_a_flags_value_must_have_its_fields_type(flags, message, capsys):
    with pytest.raises(SystemExit):
        main(shlex.split(TRAIN + flags))
    assert message in capsys.readouterr().err


def test_flags_take_the_types_of_their_fields(monkeypatch):
    given = {}
    monkeypatch.setattr("todkit.training.train", lambda **flags: given.update(flags))
    line = """train all --output_dir 7 --heads intent,dst --head_weights '{"dst": 2}' --learning-rate 1e-4 --bf16 False
        --max_minutes None --run_name 12 --resume_from_checkpoint --turn_causal --seed 1 --oos_label 0 --packed no"""
    assert main(shlex.split(line)) == 0
    expected = {"output_dir": "7", "heads": ["intent", "dst"], "head_weights": {"dst": 2}, "learning_rate": 1e-4}
    expected |= {"bf16": False, "max_minutes": None, "run_name": "12", "resume_from_checkpoint": True}
    expected |= {"turn_causal": True, "seed": 1, "oos_label": "0", "packed": False}
    assert repr({name: given[name] for name in expected}) == repr(expected)
    assert "weight_decay" not in given


def test_a_fault_of_ours_is_not_blamed_on_the_user(files, monkeypatch):
    monkeypatch.setattr("todkit.inference.processors.intent.IntentProcessor.decode", lambda *_: int("ours"))
    with pytest.raises(ValueError, match="ours"):
        main(["predict", "model", "a.jsonl"])


@pytest.mark.parametrize("dtype", ["bf16", "int8"])
def test_evaluate_and_predict_take_a_dtype(dtype, files, todkit_):
    for command, key in (("evaluate", "loss"), ("predict", "score")):
        exact, near = (todkit_(command, "model", "a.jsonl", *flags)[1][0][key] for flags in ([], ["--dtype", dtype]))
        assert exact != near == pytest.approx(exact, rel=0.1)


def test_predict_embeds_with_a_plain_backbone(files, todkit_):
    assert len(todkit_("predict", "base", "a.jsonl")[1][0]["embedding"]) == 32
