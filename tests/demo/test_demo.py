"""The demo's server, without a browser."""

import json
from concurrent.futures import ThreadPoolExecutor
from threading import Event, get_ident

import pytest
import torch

from tests.demo.servers import serving
from tests.dialogues import chat
from tests.multitask import all_and_singles
from tests.servers import PATIENCE, client_of, until
from tests.tasks import CAUSAL, HOTEL, SCHEMA, assert_same_answers, lively_model
from todkit import TodBertTokenizer
from todkit.demo.app import create_app
from todkit.demo.tasks import Tasks
from todkit.jobs import JOBS
from todkit.tokenization.personas import read_persona

TAXI = {"messages": chat("a taxi")}


def pipelines_of(models, tokenizer):
    return {job: JOBS[job].pipeline()(model, tokenizer) for job, model in models.items()}


@pytest.fixture(scope="module")
def pipes(backbone):
    torch.manual_seed(0)
    tokenizer = TodBertTokenizer.from_pretrained(backbone)
    models = {"dst": lively_model("schema", backbone, tokenizer), "intent": lively_model("intent", backbone, tokenizer)}
    return pipelines_of(models, tokenizer)


@pytest.fixture(scope="module")
def client(pipes):
    with serving(create_app(pipes)) as address, client_of(address) as client:
        yield client


def refusal(response):
    return response.status_code, response.json()["error"]["message"]


def test_a_typed_persona_has_attributes_and_facts():
    lines = ["tags=jazz, hiking", "", "I get up at 6:30, always.", "facts=Yes, I swim.", "城市=北京", "notes.txt"]
    assert read_persona("\n".join(lines)) == {
        "tags": ["jazz", "hiking"],
        "城市": ["北京"],
        "facts": ["I get up at 6:30, always.", "Yes, I swim.", "notes.txt"],
    }


def test_a_multi_task_model_fills_the_cards_of_the_single_ones(backbone, tokenizer):
    model, singles = all_and_singles(backbone, tokenizer)
    joint, apart = (Tasks(pipelines_of(models, tokenizer)) for models in ({"all": model}, singles))
    for messages in (chat("a taxi"), chat("a taxi", "where to")):
        assert_same_answers(joint.results(messages), apart.results(messages))


@pytest.mark.parametrize("fields", [{}, CAUSAL], ids=["bidirectional", "causal"])
def test_a_cut_is_reported_from_the_first_token_that_is_lost(fields, backbone, tokenizer):
    tasks = Tasks(pipelines_of({"intent": lively_model("intent", backbone, tokenizer, **fields)}, tokenizer))
    # Of 64 positions, [CLS] and two markers take three, and "where to" takes two more.
    assert not tasks.results(chat("taxi " * 61))["truncated"]
    assert tasks.results(chat("taxi " * 62))["truncated"]
    assert not tasks.results(chat("hotel " * 99, "where to", "taxi " * 59))["truncated"]
    assert tasks.results(chat("a taxi", "where to", "taxi " * 60))["truncated"]


def test_a_cut_is_reported_only_for_the_last_message(backbone, tokenizer):
    tasks = Tasks(pipelines_of({"all": all_and_singles(backbone, tokenizer)[0]}, tokenizer))
    assert not tasks.results(chat("taxi " * 99, "where to"))["truncated"]
    assert tasks.results(chat("a taxi", "where " * 70))["truncated"]


def test_a_schema_goes_only_to_the_model_that_takes_one(client, pipes):
    schema = {"vehicle": "what to ride", "goal": ["station"]}
    cards = client.post("/api/tasks", json={"messages": HOTEL, "schema_text": json.dumps(schema)}).json()["cards"]
    expected = [pipes["intent"](HOTEL), pipes["dst"](HOTEL, schema=schema)]
    assert_same_answers([card["answer"] for card in cards], expected)
    assert cards[1]["answer"] != pipes["dst"](HOTEL)


@pytest.mark.parametrize(
    ("text", "status", "words"),
    [
        ('{"area":\n north}', 400, "not JSON: Expecting value at line 2, column 2"),
        ("{}", 400, "names no slots"),
        ('{"area": {"value": []}}', 400, "unknown key 'value'"),
        ("[" * 100_000, 400, "nested too deeply"),
        (json.dumps({f"slot{number}": "" for number in range(501)}), 413, "limit of 500 slots"),
    ],
    ids=["syntax", "empty", "key", "deep", "large"],
)
def test_a_bad_schema_is_refused_with_its_fault(client, text, status, words):
    for route, body in (("schema", {"text": text}), ("tasks", TAXI | {"schema_text": text})):
        got, message = refusal(client.post(f"/api/{route}", json=body))
        assert got == status and words in message


def test_a_schema_is_never_read_as_a_files_name(client, tmp_path):
    (path := tmp_path / "schema.json").write_text(json.dumps(SCHEMA))
    for text in (str(path), json.dumps(str(path))):
        assert client.post("/api/tasks", json=TAXI | {"schema_text": text}).status_code == 400


def test_requests_past_the_limits_or_for_an_absent_model_are_refused(client):
    assert refusal(client.post("/api/tasks", json={"messages": chat(*["yes"] * 201)}))[0] == 413
    assert refusal(client.post("/api/tasks", json={"messages": chat("yes " * 66_000)}))[0] == 413
    assert refusal(client.post("/api/tasks", json={"messages": []}))[0] == 400
    assert "without a persona model" in refusal(client.post("/api/persona", json=TAXI | {"persona": ""}))[1]


def test_only_the_demos_own_page_is_answered(client):
    port = client.base_url.port
    for headers, status in [
        ({"Origin": f"http://127.0.0.1:{port}"}, 200),
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),  # as through `ssh -L`
        ({"Origin": "http://site.example"}, 403),
        ({"Origin": "http://127.0.0.1:9"}, 403),
        ({"Host": f"site.example:{port}", "Origin": f"http://site.example:{port}"}, 403),
    ]:
        assert client.post("/api/tasks", json=TAXI, headers=headers).status_code == status
        assert client.get("/", headers=headers).status_code == status


def test_the_models_answer_one_request_at_a_time_and_the_page_is_served_meanwhile(monkeypatch):
    threads, submitted, free = [], [], Event()

    def chat_model(messages, **_):
        threads.append(get_ident())
        assert free.wait(PATIENCE)
        return {"response": messages[-1]["content"], "alpha": 0.0}

    app = create_app({"persona": chat_model})
    submit = app.state.thread.submit
    monkeypatch.setattr(app.state.thread, "submit", lambda job: submitted.append(submit(job)) or submitted[-1])
    with serving(app) as address, client_of(address) as client, ThreadPoolExecutor(2) as visitors:
        bodies = [{"messages": chat(text), "persona": ""} for text in ("one", "two")]
        asked = [visitors.submit(client.post, "/api/persona", json=body) for body in bodies]
        try:
            until(lambda: len(submitted) == 2 and threads)
            assert client.get("/").status_code == 200
            assert len(threads) == 1
        finally:
            free.set()
        assert [each.result().json()["text"] for each in asked] == ["one", "two"]
    assert threads[0] == threads[1]
