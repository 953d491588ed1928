import socket
import sys
from pathlib import Path

import pytest

from tests.demo_checkpoints import persona_checkpoint, save, task_checkpoints
from todkit.cli.main import main

pytest.importorskip("gradio")


@pytest.fixture
def tasks(backbone, tmp_path):
    return task_checkpoints(tmp_path, backbone)


@pytest.fixture
def refusal(capsys, monkeypatch):
    """Runs the command, which must fail, and gives its message."""
    monkeypatch.setattr("todkit.cli.demo.time", None)  # a demo that did start fails here, and does not wait for ever

    def run(*words):
        assert main(["demo", *map(str, words)]) == 2
        printed = capsys.readouterr()
        assert not printed.out
        return printed.err

    return run


def test_checkpoints_with_nothing_to_show_are_refused(
    refusal, make_model, tokenizer, backbone, gpt2_backbone, tmp_path
):
    encoder = save(tmp_path / "encoder", make_model(), tokenizer)
    assert f"{encoder} is only pre-trained" in refusal(encoder)
    assert "todkit train persona --model" in refusal(persona_checkpoint(tmp_path / "lm", gpt2_backbone, stage="lm"))
    assert "of type 'bert'" in refusal(backbone)
    assert "no such folder" in refusal(tmp_path / "absent")


def test_two_of_one_kind_are_refused(refusal, tasks):
    twice = tasks["next-acts"]
    assert f"{twice} and {twice} are both next-acts models" in refusal(tasks["acts"], twice, twice)


def test_a_response_model_needs_replies(refusal, tasks):
    Path(tasks["response"], "responses.index").unlink()
    assert "holds no replies to suggest" in refusal(tasks["response"])


def test_a_busy_or_impossible_port_is_named(refusal, tasks):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        assert f"Port {port} of 127.0.0.1 is in use" in refusal(tasks["intent"], "--port", port)
    assert "ports end at 65535" in refusal(tasks["intent"], "--port", 70000)


def test_without_gradio_the_message_names_the_extra(refusal, tasks, monkeypatch):
    monkeypatch.setitem(sys.modules, "gradio", None)
    assert "todkit[demo]" in refusal(tasks["intent"])
