import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.demo_checkpoints import multi_task_checkpoint, persona_checkpoint, save, task_checkpoints
from tests.dialogues import chat
from tests.servers import PATIENCE, client_of
from todkit import load
from todkit.cli.main import main
from todkit.demo.listening import listen_on


@pytest.fixture
def tasks(backbone, tmp_path):
    return task_checkpoints(tmp_path, backbone)


@pytest.fixture
def refusal(capsys, monkeypatch):
    """Runs the command, which must fail, and gives its message."""
    monkeypatch.setattr("uvicorn.Server.run", None)  # a demo that did start fails here, and does not wait for ever

    def run(*words):
        assert main(["demo", *map(str, words)]) == 2
        printed = capsys.readouterr()
        assert not printed.out
        return printed.err

    return run


def test_the_command_prints_an_address_that_has_the_page_and_the_answers(tasks):
    command = [sys.executable, "-m", "todkit", "demo", tasks["intent"]]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, ThreadPoolExecutor(1) as reader:
        try:
            address = reader.submit(server.stdout.readline).result(3 * PATIENCE).strip()
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/", address)
            with client_of(address) as client:
                assert "<title>todkit</title>" in client.get("/").text
                (card,) = client.post("/api/tasks", json={"messages": chat("a taxi")}).json()["cards"]
        finally:
            server.terminate()
    assert card["answer"] == pytest.approx(load(tasks["intent"])("a taxi"), abs=1e-4)
    assert server.returncode == -signal.SIGTERM, "the demo ended before it was told to"


def test_without_a_port_the_first_free_one_is_taken(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        monkeypatch.setattr("todkit.demo.listening._USUAL_PORTS", [busy.getsockname()[1], 0])
        with listen_on(None) as listener:
            assert listener.getsockname()[0] == "127.0.0.1" and listener.getsockname() != busy.getsockname()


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


def test_a_head_and_a_model_for_one_job_are_refused(refusal, tasks, backbone, tmp_path):
    bot = multi_task_checkpoint(tmp_path / "bot", backbone)
    assert f"{bot} and {tasks['dst']} both answer for dst" in refusal(bot, tasks["next-acts"], tasks["dst"])


def test_a_model_that_suggests_needs_replies(refusal, tasks, backbone, tmp_path):
    for job, folder in {"response": tasks["response"], "all": multi_task_checkpoint(tmp_path / "a", backbone)}.items():
        Path(folder, "responses.index").unlink()
        assert f"holds no replies to suggest. Give the output_dir of `todkit train {job}`" in refusal(folder)


def test_a_busy_or_impossible_port_is_named(refusal, tasks, capsys):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        assert f"Port {port} of 127.0.0.1 is in use" in refusal(tasks["intent"], "--port", port)
    with pytest.raises(SystemExit):
        refusal(tasks["intent"], "--port", 70000)
    assert "a port from 0 to 65535" in capsys.readouterr().err


def test_without_fastapi_the_message_names_the_extra(refusal, tasks, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastapi", None)
    assert "todkit[demo]" in refusal(tasks["intent"])
