import json
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.exports import saved
from tests.servers import PATIENCE, client_of, until
from tests.tasks import assert_same_answers
from todkit import UsageError
from todkit.cli.main import main
from todkit.serving.access import check_access

# The command, with a model that answers requests only once its standard input is closed.
SERVE = """
import sys
from threading import current_thread, main_thread
from todkit.cli.main import main
from todkit.inference.processors.intent import IntentProcessor
decode = IntentProcessor.decode
IntentProcessor.decode = lambda *given: (current_thread() is main_thread() or sys.stdin.read(), decode(*given))[1]
sys.exit(main())
"""


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_on_sigterm_the_command_finishes_what_it_has_taken(make_pipeline, tmp_path):
    pipe, texts = make_pipeline("intent"), ["a cheap hotel", "to the station"]
    command = [sys.executable, "-c", SERVE, "serve", saved(pipe.model, pipe.tokenizer, tmp_path / "nlu"), "--port", "0"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, env=os.environ | {"TODKIT_TOKEN": "s3cret"}, **pipes) as process:
        try:
            with client_of(process.stdout.readline().strip()) as client, ThreadPoolExecutor() as pool:
                assert client.get("/metrics").status_code == 401
                client.params = {"token": "s3cret"}
                futures = [pool.submit(client.post, "/v1/answer", content=json.dumps({"text": each})) for each in texts]
                until(lambda: 'todkit_waiting{model="nlu"} 2' in client.get("/metrics").text)
                process.send_signal(signal.SIGTERM)
                until(lambda: not is_listening(client.base_url.port))
                logged = "".join(process.communicate(timeout=PATIENCE))
        finally:
            process.kill()
    assert_same_answers([each.result().json() for each in futures], pipe(texts))
    assert process.returncode == 0
    assert "Serving nlu" in logged and not any(text in logged for text in [*texts, "s3cret"])


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example"])
def test_beyond_loopback_it_takes_a_token_or_the_flag(host):
    check_access(host, "s3cret", False)
    check_access(host, None, True)
    with pytest.raises(UsageError, match="--no_token"):
        check_access(host, None, False)


def test_mistakes_are_told_before_anything_is_served(backbone, tmp_path, capsys, monkeypatch):
    monkeypatch.delenv("TODKIT_TOKEN", raising=False)
    missing = str(tmp_path / "missing")  # so that a guard which failed would still open no socket
    with socket.create_server(("127.0.0.1", 0)) as taken:
        mistakes = [
            ([missing, "--host", "0.0.0.0"], "--no_token"),
            ([missing, "--token", ""], "The token must be"),
            *(([missing, "--host", host], "no such folder") for host in ("localhost", "::1", "127.0.0.2")),
            ([backbone, backbone], "would both be served as"),
            ([backbone, "--port", str(taken.getsockname()[1])], "Give another --host or --port"),
        ]
        for words, cause in mistakes:
            assert main(["serve", *words]) == 2
            assert cause in capsys.readouterr().err
    with pytest.raises(SystemExit):
        main(["serve", missing, "--port", "70000"])
    assert "a port from 0 to 65535" in capsys.readouterr().err
