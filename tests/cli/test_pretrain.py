import json
import subprocess
import sys

import pytest
from transformers import AutoConfig

from tests.dialogues import write_lines
from todkit.cli.main import main


@pytest.fixture
def pretrain(backbone, tmp_path, capsys):
    def run(*words):
        status = main(["pretrain", "--output_dir", str(tmp_path / "out"), "--model", backbone, "--max_steps=2", *words])
        printed = capsys.readouterr()
        return status, printed.out, printed.err

    return run


def test_with_no_data_it_trains_on_the_sample_and_prints_one_report(pretrain, tmp_path):
    status, out, notes = pretrain("--temperature", "0.1", "--symmetric_loss", "false", "--max_eval_dialogues", "30")
    report, config = json.loads(out), AutoConfig.from_pretrained(tmp_path / "out")
    assert (status, report["steps"]) == (0, 2)
    assert report["dev"]["before"].keys() == {"loss", "mlm_loss", "rcl_loss", "1_of_100", "3_of_100"}
    assert report["dev"]["after"] != report["dev"]["before"]
    assert (config.similarity, config.temperature, config.symmetric_loss) == ("cosine", 0.1, False)
    assert "Recipe fast" in notes
    assert "400 to train on, 30 dev" in notes


def test_held_out_dialogues_are_never_trained_on_and_evaluate_repeats_the_score(pretrain, dialogues, tmp_path, capsys):
    write_lines(tmp_path / "data/a.jsonl", dialogues[:16] + [record | {"split": "dev"} for record in dialogues[16:20]])
    named_outright = write_lines(tmp_path / "b.jsonl", dialogues[13:16] + dialogues[20:] * 2)
    status, out, notes = pretrain("--recipe", "paper", str(tmp_path / "data"), "--test_data", named_outright)
    assert status == 0
    assert "Left out 3 training dialogues" in notes
    assert "13 to train on, 4 dev, 11 test" in notes
    assert main(["evaluate", str(tmp_path / "out"), named_outright]) == 0
    assert json.loads(capsys.readouterr().out) == json.loads(out)["test"]["after"]


def test_a_second_run_is_refused_until_it_resumes(pretrain, dialogues, tmp_path):
    data = write_lines(tmp_path / "a.jsonl", dialogues)
    assert "held out 2 dialogues" in pretrain(data, "--save_steps=500")[2]
    status, _, notes = pretrain(data)
    assert status == 2
    assert "already holds a checkpoint" in notes
    assert json.loads(pretrain(data, "--resume_from_checkpoint", "--max_steps", "3")[1])["steps"] == 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["nowhere.jsonl"], "nowhere.jsonl: no such file"),
        (["broken.jsonl"], "broken.jsonl, line 2"),
        (["unanswered.jsonl"], "None of the 1 dialogues"),
        (["good.jsonl", "--eval_data", "good.jsonl"], "Every training dialogue also occurs"),
        (["good.jsonl", "--per_device_train_batch_size", "1"], "a batch of one"),
        (["good.jsonl", "--output_dir", "good.jsonl"], "not a writable folder"),
        (["good.jsonl", "--model", "./nowhere"], "no such folder"),
        (["good.jsonl", "--resume_from_checkpoint"], "no whole checkpoint-* folder"),
        (["good.jsonl", "--pooling", "max"], "pooling must be one of"),
    ],
)
def test_a_mistake_exits_with_2_and_writes_nothing(pretrain, dialogues, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    write_lines(tmp_path / "good.jsonl", dialogues)
    write_lines(tmp_path / "unanswered.jsonl", [{"messages": dialogues[0]["messages"][:1]}])
    (tmp_path / "broken.jsonl").write_text(json.dumps(dialogues[0]) + "\n{oops\n")
    status, out, notes = pretrain(*words)
    assert (status, out) == (2, "")
    assert message in notes.splitlines()[-1]
    assert not list(tmp_path.glob("out/*"))


def test_help_does_not_import_torch():
    command = [sys.executable, "-X", "importtime", "-m", "todkit", "pretrain", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--max_minutes" in done.stdout
    assert "todkit.cli.main" in done.stderr
    assert " torch" not in done.stderr


def test_one_sources_test_split_is_kept_out_of_another_sources_training_data(pretrain, dialogues, tmp_path):
    tested = [record | {"split": "test"} for record in dialogues[:2]]
    sources = (
        write_lines(tmp_path / "a.jsonl", dialogues[:4]),
        write_lines(tmp_path / "b.jsonl", tested + dialogues[4:8]),
    )
    assert "Left out 2 training dialogues" in pretrain(*sources)[2]
