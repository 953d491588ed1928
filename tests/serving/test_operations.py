"""Reloads, workers, fallbacks, the log of answers, and the limits on time and work."""

import json
import os
import shutil
import signal
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import pytest

import todkit
from tests.exports import saved
from tests.servers import PATIENCE, client_of, running, until
from tests.tasks import CAUSAL, HOTEL, assert_same_answers, lively_model
from todkit.cli.main import main
from todkit.serving.deployment import Deployment, fingerprint
from todkit.serving.engines.engine import Question, TooCostly
from todkit.serving.engines.tasks import TaskEngine
from todkit.serving.limits import Limits

TEXTS = ["a cheap hotel", "to the station", "thanks bye", "a taxi please"]


def ask(client, **body):
    return client.post("/v1/answer", json=body)


def count(client, series):
    lines = client.get("/metrics").text.splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith(f"todkit_{series}"))


@pytest.fixture
def versions(backbone, tokenizer, tmp_path):
    """Two models whose answers tell them apart, and a link to the first."""
    for name in ("first", "second"):
        labels = [f"{name}_{number}" for number in range(3)]
        saved(lively_model("intent", backbone, tokenizer, labels=labels, **CAUSAL), tokenizer, tmp_path / name)
    (tmp_path / "nlu").symlink_to("first")
    return tmp_path


def point(folder, version):
    (folder / "new").symlink_to(version)
    (folder / "new").replace(folder / "nlu")


@contextmanager
def command(*words):
    with subprocess.Popen(
        [sys.executable, "-m", "todkit", "serve", *words, "--port=0"], stdout=subprocess.PIPE
    ) as process:
        try:
            with client_of(process.stdout.readline().decode().strip()) as client:
                yield process, client
            process.terminate()
            assert process.wait(PATIENCE) == 0
        finally:
            process.kill()


def test_ten_swaps_under_load_lose_and_cross_no_request_in_either_worker(versions):
    expected = {
        name: dict(zip(TEXTS, todkit.load(versions / name)(TEXTS), strict=True)) for name in ("first", "second")
    }
    done = Event()

    def load(client, text):
        seen = []
        with client_of(str(client.base_url)) as own:
            while not done.wait(0.01):
                answer = ask(own, text=text).json()
                seen.append(answer["intent"].partition("_")[0])
                assert answer == pytest.approx(expected[seen[-1]][text], abs=1e-5)
        return seen

    with command(versions / "nlu", "--workers=2") as (process, client), ThreadPoolExecutor() as pool:
        clients = [pool.submit(load, client, text) for text in TEXTS]
        try:
            for swap, version in enumerate(["second", "first"] * 5, 1):
                point(versions, version)
                process.send_signal(signal.SIGHUP)
                until(lambda swap=swap: count(client, 'reloads_total{outcome="done"}') == 2 * swap)
                assert client.get("/status").json()["fingerprint"] == {"nlu": fingerprint(str(versions / version))}
                assert ask(client, text="a").json()["intent"].startswith(version)
        finally:
            done.set()
        seen = [version for each in clients for version in each.result()]
        assert set(seen) == {"first", "second"}
        until(lambda: count(client, "answers_total") == count(client, "intents_total") == len(seen) + 10)
    assert fingerprint(str(versions / "first")) != fingerprint(str(versions / "second"))


@pytest.mark.parametrize("fault", ["cut", "not_a_number", "other_job", "gone"])
def test_a_broken_model_leaves_the_old_one_in_place(fault, versions, backbone, tokenizer, caplog):
    deployment, sources = Deployment(Limits()), {"nlu": str(versions / "first")}
    deployment.load(sources)
    old, model = (
        deployment.models["nlu"],
        lively_model("acts" if fault == "other_job" else "intent", backbone, tokenizer),
    )
    before = old.engine.pipe("a taxi")
    if fault == "cut":  # in place, as `cp` writes
        os.truncate(versions / "first/model.safetensors", 100)
    else:
        shutil.rmtree(versions / "first")
        model.head.weight.data.fill_(float("nan") if fault == "not_a_number" else 1)
        if fault != "gone":
            saved(model, tokenizer, versions / "first")
    deployment.reload(sources)
    assert deployment.models["nlu"] is old and old.engine.pipe("a taxi") == before
    assert "The old models go on" in caplog.text


def test_an_unsure_intent_falls_back_in_both_interfaces_and_is_counted(make_pipeline):
    pipe = make_pipeline("intent", labels=["hotel", "taxi", "bye"])
    unsure, *_, sure = sorted(TEXTS, key=lambda text: pipe(text)["score"])
    least = (pipe(unsure)["score"] + pipe(sure)["score"]) / 2
    with running({"nlu": pipe}, min_score=least) as client:
        assert ask(client, text=sure).json() == pytest.approx(pipe(sure))
        assert ask(client, text=unsure).json() == pytest.approx(pipe(unsure) | {"intent": "oos", "fallback": True})
        first, second, *_ = client.post("/model/parse", json={"text": unsure}).json()["intent_ranking"]
        assert (first, second["name"]) == ({"name": "nlu_fallback", "confidence": least}, pipe(unsure)["intent"])
        assert count(client, 'fallbacks_total{model="nlu",reason="min_score"}') == 2
        assert count(client, f'intents_total{{intent="{pipe(sure)["intent"]}"') == 1
        assert count(client, "intent_score_count") == 3


def test_the_log_holds_each_turn_once_and_is_data(make_pipeline, tmp_path, capsys):
    pipe, log = make_pipeline("intent", labels=["hotel", "taxi", "bye"]), tmp_path / "answers.jsonl"
    said = [{"role": each["role"], "content": each["content"]} for each in HOTEL]
    asked = [said[:end] for end, each in enumerate(said, 1) if each["role"] == "user"]
    with running({"nlu": pipe}, log_file=log) as client:
        answers = [ask(client, messages=each).json() for each in asked]
        assert ask(client, text="a", top_k=0).status_code == 400
    with running({"nlu": pipe}, log_file=log, min_score=1) as client:
        ask(client, text="=café 👍")
    *labelled, refused = (each["messages"][-1] for each in todkit.load_dialogues(log))
    assert [(each["content"], each["intent"]) for each in labelled] == [
        (messages[-1]["content"], answer["intent"]) for messages, answer in zip(asked, answers, strict=True)
    ]
    assert refused["content"] == "=café 👍" and "intent" not in refused
    assert stat.S_IMODE(log.stat().st_mode) == 0o600
    assert main(["inspect", str(log)]) == 0 and not json.loads(capsys.readouterr().out)["skipped"]


def test_a_log_that_cannot_be_written_costs_no_answer(make_pipeline, tmp_path, caplog):
    (tmp_path / "logs").mkdir()
    with running({"nlu": make_pipeline("intent")}, log_file=tmp_path / "logs/answers.jsonl") as client:
        shutil.rmtree(tmp_path / "logs")
        assert [ask(client, text="a").status_code for _ in range(2)] == [200, 200]
    assert caplog.text.count("not being logged") == 1


@pytest.mark.parametrize(
    "sent", [b"", b"POST /v1/answer HTTP/1.1\r\nHost: 127.0", b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"]
)
def test_a_silent_or_half_sent_connection_is_closed(sent, make_pipeline, monkeypatch):
    monkeypatch.setattr("todkit.serving.limits.HEADER_SECONDS", 0.2)
    with (
        running({"nlu": make_pipeline("intent")}) as client,
        socket.create_connection(("127.0.0.1", client.base_url.port), PATIENCE / 2) as connection,
    ):
        connection.sendall(sent)
        if sent.endswith(b"\r\n\r\n"):  # the second request is the one that stalls
            received = b""
            while not received.endswith(b"}"):
                received += connection.recv(1000)
            connection.sendall(b"GET /hea")
        assert connection.recv(1000) == b""


def test_a_request_that_costs_too_many_tokens_is_refused_before_any_encoding(make_pipeline):
    pipes = {name: make_pipeline(name) for name in ("response", "schema")}
    costly = [
        {"model": "response", "text": "a " * 300},
        {"model": "response", "text": "a", "candidates": [f"{'hotel ' * 30}{n}" for n in range(10)]},
        {"model": "schema", "text": "a " * 90, "schema": {f"a{n}": "" for n in range(25)}},
    ]
    with running(pipes, max_tokens=250) as client:
        assert ask(client, model="schema", text="a " * 90, schema={"a": ""}).status_code == 200
        for pipe in pipes.values():
            pipe.model.bert.layers[0].register_forward_pre_hook(lambda *_: 1 / 0)
        for response in (ask(client, **body) for body in costly):
            assert response.status_code == 413 and "--max_tokens" in response.text


def test_emoji_cost_the_tokens_of_their_names(make_pipeline):
    pipe = make_pipeline("response")
    pipe.tokenizer.spell_symbols = True
    with pytest.raises(TooCostly):
        TaskEngine(pipe, Limits(max_tokens=100)).plan(Question("a", {"candidates": ["😀" * 60]}))


def test_a_dialogue_with_many_slots_is_answered_in_parts_with_the_same_result(make_pipeline, monkeypatch):
    monkeypatch.setattr("todkit.serving.engines.tasks._MAX_SCORES_AT_ONCE", 1)
    pipe, options = make_pipeline("schema"), {"schema": {"area": "", "day": ""}, "every_turn": True, "details": True}
    plan = (engine := TaskEngine(pipe, Limits())).plan(Question(HOTEL, options))
    assert len(plan.step.user_turns) <= 1
    assert_same_answers(engine.answer([plan])[0].answer, pipe(HOTEL, **options))
    monkeypatch.setattr("todkit.serving.engines.tasks.SCORES_PER_TOKEN", 1)
    with pytest.raises(TooCostly):
        TaskEngine(pipe, Limits(max_tokens=2 * plan.tokens)).plan(Question(HOTEL, options))


@pytest.mark.parametrize("task", ["schema", "response"])
def test_a_model_that_needs_a_requests_options_is_tried_too(task, backbone, tokenizer, tmp_path, monkeypatch):
    model = lively_model(task, backbone, tokenizer, **({"schema": None} if task == "schema" else {}))
    if task == "response":
        model.index = None
    sources = {"nlu": str(saved(model, tokenizer, tmp_path))}
    Deployment(Limits()).load(sources)
    monkeypatch.setattr(TaskEngine, "answer", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        Deployment(Limits()).load(sources)
