import pytest

from tests.servers import running
from todkit import UsageError
from todkit.serving.access import parse_origin

SITE, OTHER = "https://shop.example", "http://site.example"
REBOUND = {"Host": "site.example:8000", "Origin": "http://site.example:8000"}


def ask(client, headers, path="/v1/answer"):
    return client.post(path, content='{"text": "a taxi"}', headers=headers)


def test_without_a_token_another_sites_page_gets_no_answer(make_pipeline):
    with running({"nlu": make_pipeline("intent")}) as client:
        for headers, status in [
            ({}, 200),
            ({"Origin": client.address}, 200),
            ({"Host": "localhost:9"}, 200),
            ({"Origin": OTHER}, 403),
            ({"Origin": "null"}, 403),
            ({"Host": "site.example"}, 403),
            ({"Host": "my_site.example"}, 403),
            ({"Host": "[::1"}, 403),
            (REBOUND, 403),
        ]:
            assert ask(client, headers).status_code == status, headers
            assert ask(client, headers, "/model/parse").status_code == status
            assert client.get("/metrics", headers=headers).status_code == status
        assert "--allow_origin" in ask(client, REBOUND).json()["error"]["message"]


def test_a_server_for_other_machines_answers_programs_under_any_name_but_no_other_page(make_pipeline):
    with running({"nlu": make_pipeline("intent")}, host="0.0.0.0") as client:
        assert ask(client, {"Host": "nlu.internal:8000"}).status_code == 200
        assert ask(client, {"Host": "192.0.2.7:8000", "Origin": "http://192.0.2.7:8000"}).status_code == 200
        assert ask(client, {"Origin": OTHER}).status_code == ask(client, REBOUND).status_code == 403


@pytest.mark.parametrize("token", [None, "s3cret"])
def test_a_named_site_is_let_in_with_its_preflight(token, make_pipeline):
    wish = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization,content-type"}
    with running({"nlu": make_pipeline("intent")}, token, [SITE]) as client:
        headers = {"Origin": SITE, "Authorization": "Bearer s3cret"}
        preflight = client.options("/v1/answer", headers=wish | {"Origin": SITE})
        for response in (preflight, ask(client, headers), ask(client, headers | {"Host": "shop.example"})):
            assert (response.status_code, response.headers["access-control-allow-origin"]) == (200, SITE)
        assert client.options("/v1/answer", headers=wish | {"Origin": OTHER}).status_code == 400
        assert ask(client, {"Origin": OTHER}).status_code == (401 if token else 403)
        assert ask(client, {"Origin": SITE}).status_code == (401 if token else 200)


def test_a_site_is_read_as_people_type_it():
    assert parse_origin("HTTPS://Shop.Example:443/") == SITE
    assert parse_origin("http://[::1]:3000") == "http://[::1]:3000"
    for unclear in ("shop.example", "*", "null", f"{SITE}/chat"):
        with pytest.raises(UsageError, match="scheme, host and port"):
            parse_origin(unclear)
