import pytest

from tests.servers import running
from tests.tasks import INTENTS, assert_same_answers

TEXT = "😀 a cheap hotel to the station please"


def parse(client, text, **fields):
    return client.post("/model/parse", json={"text": text, **fields})


def test_an_intent_model_and_an_entity_model_parse_together(make_pipeline):
    intents, entities = make_pipeline("intent"), make_pipeline("entities")
    ranking, found = intents(TEXT, top_k=10)["ranking"], entities(TEXT)["entities"]
    assert found and len(ranking) == len(INTENTS)
    names = {"oos": "nlu_fallback"}
    ranking = [{"name": names.get(each["intent"], each["intent"]), "confidence": each["score"]} for each in ranking]
    for entity in found:
        entity |= {"confidence_entity": entity.pop("score"), "extractor": "todkit"}
    with running({"state": make_pipeline("tracker"), "things": entities, "intent": intents}) as client:
        expected = {"text": TEXT, "intent": ranking[0], "entities": found, "intent_ranking": ranking}
        assert_same_answers(parse(client, TEXT, message_id="1", token=None).json(), expected)
        as_curl_sends_it = {
            "content": '{"text": "a"}',
            "headers": {"Content-Type": "application/x-www-form-urlencoded"},
        }
        assert client.post("/model/parse", **as_curl_sends_it).json()["text"] == "a"
        assert client.get("/status").json()["model_file"] == "intent+things"
        assert client.get("/version").json().keys() >= {"version", "minimum_compatible_version"}


@pytest.mark.parametrize("task", ["intent", "entities"])
def test_a_model_with_one_head_leaves_the_other_empty(task, make_pipeline):
    with running({"nlu": make_pipeline(task)}) as client:
        parsed = parse(client, TEXT).json()
    assert (parsed["intent"]["name"] is not None, parsed["entities"] != []) == (task == "intent", task == "entities")


def test_a_buttons_payload_is_read_and_not_guessed(make_pipeline):
    with running({"nlu": make_pipeline("intent")}) as client:
        assert parse(client, "/restart").json()["intent"] == {"name": "restart", "confidence": 1}
        parsed = parse(client, '/order@0.5{"size": [1, 2], "to": "Leeds"}').json()
        assert parsed["intent"] == {"name": "order", "confidence": 0.5}
        pairs = [(each["entity"], each["value"]) for each in parsed["entities"]]
        assert pairs == [("size", 1), ("size", 2), ("to", "Leeds")]
        assert parsed["entities"][0]["extractor"] == "RegexMessageHandler"
        assert parse(client, " /order@1.2.3").json()["intent"] == {"name": "order", "confidence": 0}
        nested = "/order" + '{"a":' * 500 + "1" + "}" * 500
        for text in ("/order{size}", '/order{"size": NaN}', '/order{"size": ', "/order{} now", nested):
            parsed = parse(client, text).json()
            assert (parsed["intent"], parsed["entities"]) == ({"name": "order", "confidence": 1}, [])
        assert parse(client, "/taxi now").json()["intent"] == {"name": "taxi", "confidence": 1}
        for text in ("/ a taxi", "/etc/hosts", "/home is full"):
            assert parse(client, text).json()["intent"]["name"] in [*INTENTS, "nlu_fallback"]


def test_a_retrieval_intent_has_a_response_selector(make_pipeline):
    pipe = make_pipeline("intent", labels=["faq/ask_name", "faq/ask_age", "chitchat/weather"])
    scores = {each["intent"]: each["score"] for each in pipe(TEXT, top_k=3)["ranking"]}
    with running({"nlu": pipe}) as client:
        parsed, pressed = (parse(client, text).json() for text in (TEXT, "/faq/ask_age"))
    assert parsed["intent"]["name"] == next(iter(scores)).partition("/")[0]
    assert sorted(each["name"] for each in parsed["intent_ranking"]) == ["chitchat", "faq"]
    selector, best = parsed["response_selector"], next(label for label in scores if label.startswith("faq"))
    assert selector["all_retrieval_intents"] == ["chitchat", "faq"]
    confidence = pytest.approx(scores[best] / (1 - scores["chitchat/weather"]), abs=1e-4)
    response = {
        "responses": None,
        "confidence": confidence,
        "intent_response_key": best,
        "utter_action": f"utter_{best}",
    }
    assert selector["faq"]["response"] == response and len(selector["faq"]["ranking"]) == 2
    assert pressed["intent"]["name"] == "faq"
    assert pressed["response_selector"]["faq"]["response"]["utter_action"] == "utter_faq/ask_age"


def test_the_token_may_be_in_the_body_or_the_query_and_errors_have_rasas_form(make_pipeline):
    with running({"nlu": make_pipeline("intent")}, "s3cret") as client:
        assert parse(client, "a", token="s3cret").status_code == 200
        assert client.post("/model/parse?token=s3cret", json={"text": "a"}).status_code == 200
        for wrong in ("other", None, ["s3cret"]):
            error = parse(client, "a", token=wrong).json()
            assert (error["code"], error["status"], error["reason"]) == (401, "failure", "NotAuthenticated")
        assert parse(client, None, token="s3cret").json()["message"].startswith("text: ")
        assert client.post("/model/parse?token=s3cret&emulation_mode=wit", json={"text": "a"}).status_code == 400


def test_without_a_fitting_model_each_interface_says_so(make_pipeline):
    with running({"state": make_pipeline("tracker")}) as client:
        assert [parse(client, "a").status_code, client.get("/status").status_code] == [409, 200]
        assert "train persona" in client.post("/v1/chat/completions", json={"messages": []}).text
