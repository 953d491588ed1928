import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.servers import PATIENCE, held, running, until
from tests.tasks import HOTEL, REPLIES, SCHEMA, TAXI, assert_same_answers, turn
from todkit import load

SECRET = "my private words"


def ask(client, **body):
    return client.post("/v1/answer", content=json.dumps(body))


def message_of(response, status):
    assert response.status_code == status, response.text
    return response.json()["error"]["message"]


@contextmanager
def queued(client, bodies):
    """Holds the one model on a first request, and lines these up behind it in order. Yields their futures."""
    (model,) = client.models.values()
    with ThreadPoolExecutor(len(bodies) + 1) as pool, held(model.engine.model.bert.embeddings) as calls:
        pool.submit(ask, client, text="a taxi")
        until(lambda: calls)
        futures = []
        for body in bodies:
            futures.append(pool.submit(ask, client, **body))
            until(lambda: model.waiting == 1 + len(futures))
        yield futures


def test_each_model_gives_its_pipelines_answer_under_its_name(make_pipeline, bot):
    pipes = {"slots": make_pipeline("schema"), "ranker": make_pipeline("response"), "bot": bot}
    requests = {
        "slots": {"schema": {"to": SCHEMA["to"]}, "details": True},
        "ranker": {"candidates": REPLIES[1:], "top_k": 2, "every_turn": True},
        "bot": {"persona": {"location": "York"}, "alpha": 1, "max_new_tokens": 12},
    }
    with running(pipes) as client:
        for name, options in requests.items():
            for key, dialogue in (("text", "a taxi"), ("messages", [turn("system", "Be brief."), *TAXI])):
                answer = ask(client, model=name, **{key: dialogue}, **options).json()
                assert_same_answers(answer, pipes[name](dialogue, **options))
        assert "slots, ranker, bot" in message_of(ask(client, text="a"), 400)
        assert "no model 'other'" in message_of(ask(client, text="a", model="other"), 404)
        assert client.get("/health").json() == {"status": "ok"}
        assert "swagger" in client.get("/docs").text
        assert "schema" in client.get("/openapi.json").json()["components"]["schemas"]["AnswerBody"]["properties"]


def test_bad_input_gets_a_4xx_that_names_the_cause(make_pipeline):
    mistakes = [
        ({}, 400, 'either "text" or "messages"'),
        ({"text": "a", "messages": HOTEL[:1]}, 400, 'either "text" or "messages"'),
        ({"text": 3}, 400, "text: Input should be a valid string"),
        ({"text": "a\ud83d"}, 400, "half of a cut character"),
        ({"text": "a", "topk": 3}, 400, "topk: There is no such field"),
        ({"text": "a", "top_k": 0}, 400, "top_k: Input should be greater"),
        ({"text": "a", "oos_threshold": float("nan")}, 400, "oos_threshold"),
        ({"text": "a", "oos_threshold": 0.5}, 400, 'with head="prototypes"'),
        ({"text": "a", "details": True}, 400, "no option 'details'. It has: every_turn"),
        ({"messages": []}, 400, "one or more messages"),
        ({"messages": [{"content": "a"}]}, 400, "messages.0.role"),
        ({"messages": [turn("cat", "a")]}, 400, "message 1 has the role 'cat'"),
        ({"messages": HOTEL}, 413, "8 messages, and the limit is 7"),
        ({"text": "a" * 20_000}, 413, "limit of 20000 bytes"),
        ({"text": "a", "candidates": ["a"] * 1001}, 413, "limit of 1000"),
        ({"text": "a", "schema": dict.fromkeys(map(str, range(501)), "")}, 413, "limit of 500 slots"),
    ]
    with running({"intent": make_pipeline("intent")}, max_turns=7, max_body_bytes=20_000) as client:
        for body, status, cause in mistakes:
            assert cause in message_of(ask(client, **body), status)
        for content, cause in [(b'{"text"', "not JSON"), (b"", "JSON object"), (b"[]", "object"), (b'"\xff"', "UTF-8")]:
            assert cause in message_of(client.post("/v1/answer", content=content), 400)
        in_chunks = iter([b" " * 15_000] * 2)
        assert "limit of 20000 bytes" in message_of(client.post("/v1/answer", content=in_chunks), 413)
        assert client.models["intent"].waiting == 0


def test_empty_and_odd_values_are_answered_or_refused_and_never_a_fault(make_pipeline, bot, backbone):
    pipes = {"slots": make_pipeline("schema"), "ranker": make_pipeline("response"), "things": make_pipeline("entities")}
    dialogues = [{"text": ""}, {"text": "\0 " + "a " * 300}, {"messages": [turn("assistant", "")]}]
    dialogues += [
        {"messages": [turn("user", "a", **{key: [{}]})]} for key in ("speaker", "services", "requested_slots")
    ]
    options = {
        "slots": [{"schema": {}}, {"schema": []}, {"schema": [{}]}, {"schema": {"a": 1}}, {"schema": {"-": [""]}}],
        "ranker": [{"candidates": []}, {"candidates": [" "]}, {"candidates": ["\ud83d"]}, {"top_k": 10**6}],
        "encoder": [{"max_length": 1}, {"max_length": 10**6, "text": "a " * 300}],
        "bot": [
            {"persona": {}},
            {"persona": "\ud83d"},
            {"do_sample": True, "top_p": 0, "top_k": 10**6, "num_beams": 2},
        ],
    }
    with running(pipes | {"bot": bot, "encoder": load(backbone)}) as client:
        bodies = [{"model": name, **each} for name in client.models for each in dialogues]
        bodies += [{"model": name, "text": "a", **each} for name, listed in options.items() for each in listed]
        assert [body for body in bodies if ask(client, **body).status_code not in (200, 400)] == []


def test_no_option_is_read_as_a_path(make_pipeline, tmp_path):
    (tmp_path / "schema.json").write_text(json.dumps(SCHEMA))
    (tmp_path / "replies.txt").write_text(SECRET)
    replies = str(tmp_path / "replies.txt")
    with running({"slots": make_pipeline("schema"), "ranker": make_pipeline("response")}) as client:
        assert "schema" in message_of(ask(client, model="slots", text="a", schema=str(tmp_path / "schema.json")), 400)
        assert "valid list" in message_of(ask(client, model="ranker", text="a", candidates=replies), 400)
        assert ask(client, model="ranker", text="a", candidates=[replies]).json()["responses"][0]["text"] == replies


@pytest.mark.parametrize(("budget", "batches"), [(2048, 1), (30, 3)])
def test_what_is_waiting_shares_batches_up_to_the_budget(budget, batches, make_pipeline):
    pipe, dialogues = make_pipeline("tracker"), [HOTEL[:3], HOTEL[:5], TAXI[:3], HOTEL[2:5], HOTEL[:7]]
    with running({"state": pipe}, batch_tokens=budget) as client:
        with queued(client, [{"messages": each} for each in dialogues]) as futures:
            pass
        assert_same_answers([each.result().json() for each in futures], pipe(dialogues))
        families = text_string_to_metric_families(client.get("/metrics").text)
        values = {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}
    assert values["todkit_batches_total", "state"] == 1 + batches
    assert values["todkit_answers_total", "state"] == values["todkit_requests_total", "/v1/answer", "200"] == 6


def test_a_mistake_or_a_fault_fails_no_other_request_and_no_text_is_logged(make_pipeline, caplog, monkeypatch):
    pipe = make_pipeline("intent")
    processor = pipe.model.processors["intent"]
    decode = processor.decode

    def failing(outputs, windows, options):
        if any(each.text == SECRET for window in windows for each in window.turns):
            raise KeyError(SECRET)
        return decode(outputs, windows, options)

    monkeypatch.setattr(processor, "decode", failing)
    caplog.set_level("INFO")
    bodies = [{"text": "north"}, {"messages": [turn("cat", SECRET)]}, {"text": SECRET}]
    bodies += [{"text": "two", "oos_threshold": 0.5}, {"text": "bye"}]
    with running({"intent": pipe}) as client, queued(client, bodies) as futures:
        pass
    responses = [each.result() for each in futures]
    assert [each.status_code for each in responses] == [200, 400, 500, 400, 200]
    assert_same_answers([responses[0].json(), responses[4].json()], pipe(["north", "bye"]))
    assert "KeyError in a request" in caplog.text and "in failing" in caplog.text
    assert SECRET not in caplog.text + responses[2].text


def test_past_the_limit_a_request_is_refused_while_the_others_wait(make_pipeline):
    pipe, texts = make_pipeline("intent"), ["north", "two"]
    with running({"intent": pipe}, max_waiting=3) as client:
        with queued(client, [{"text": text} for text in texts]) as futures:
            refused = ask(client, text="bye")
            assert "3 requests waiting" in message_of(refused, 503) and refused.headers["Retry-After"] == "1"
            assert client.get("/health").status_code == 200
        assert_same_answers([each.result().json() for each in futures], pipe(texts))
        assert ask(client, text="bye").status_code == 200


def test_a_body_that_never_comes_is_given_up(make_pipeline, monkeypatch):
    monkeypatch.setattr("todkit.serving.guard.BODY_SECONDS", 0)
    with running({"intent": make_pipeline("intent")}) as client:
        for length, status in ((20, b"408"), (10**9, b"413")):
            with socket.create_connection(("127.0.0.1", client.base_url.port), PATIENCE) as connection:
                connection.sendall(
                    b"POST /v1/answer HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % length
                )
                assert connection.recv(100).split()[1] == status


def test_a_token_guards_all_but_the_probes_and_is_not_logged(make_pipeline, caplog):
    caplog.set_level("INFO", "uvicorn")
    with running({"intent": make_pipeline("intent")}, "s3cret") as client:
        for method, path in [("POST", "/v1/answer"), ("GET", "/metrics"), ("GET", "/status"), ("GET", "/v1/models")]:
            for given, status in [("", 401), ("s3cre", 401), ("s3cret2", 401), ("é", 401), ("s3cret", 200)]:
                for way in ({"params": {"token": given}}, {"headers": {"Authorization": f"Bearer {given}".encode()}}):
                    way = way if given else {}
                    assert client.request(method, path, json={"text": "a"}, **way).status_code == status
        assert "Bearer TOKEN" in message_of(ask(client, text="a", token="s3cret"), 401)
        assert {client.get(path).status_code for path in ("/", "/health", "/version", "/docs")} == {200}
    assert "s3cret" not in caplog.text
