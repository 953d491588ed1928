import json
import re
import socket
from contextlib import contextmanager
from pathlib import Path

import openai
import pytest

from tests.dialogues import chat
from tests.servers import PATIENCE, held, running, until

MESSAGES = [{"role": "system", "content": "Be brief."}, *chat("Hi", "Hello!", "Any pets?")]
EXTRA = {"persona": {"location": "York", "facts": ["I keep bees."]}, "alpha": 0.8}


@contextmanager
def chatting(pipelines, key="s3cret"):
    with running(pipelines, "s3cret") as client:
        yield openai.OpenAI(base_url=f"{client.address}/v1", api_key=key, max_retries=0, http_client=client)


def create(client, **fields):
    return client.chat.completions.create(**{"model": "bot", "messages": MESSAGES, "extra_body": EXTRA} | fields)


def pieces_of(chunks):
    return [chunk.choices[0].delta.content for chunk in chunks if chunk.choices and chunk.choices[0].delta.content]


@pytest.mark.parametrize("beams", [1, 2])
def test_the_openai_client_gets_the_pipelines_reply_whole_or_streamed(beams, bot, make_pipeline):
    bot.model.generation_config.num_beams = beams
    expected = bot(MESSAGES, **EXTRA)
    with chatting({"intent": make_pipeline("intent"), "bot": bot}) as client:
        assert [model.id for model in client.models.list()] == ["bot"]
        whole = create(client, user="ida")
        chunks = list(create(client, stream=True, stream_options={"include_usage": True}))
    assert {"response": whole.choices[0].message.content, "alpha": whole.alpha} == expected
    assert "".join(pieces_of(chunks)) == expected["response"]
    assert (len(pieces_of(chunks)) > 1) == (beams == 1)
    assert whole.choices[0].finish_reason == chunks[-2].choices[0].finish_reason == "length"
    assert whole.usage == chunks[-1].usage and whole.usage.completion_tokens == 12


def test_the_manuals_example_prints_the_reply(bot, capsys, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/serving.md").read_text("utf-8")
    (code,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    monkeypatch.setenv("no_proxy", "*")
    with running({"bot": bot}) as client:
        code = code.replace("http://127.0.0.1:8000", client.address)
        assert f'base_url="{client.address}/v1"' in code
        exec(code, {})
    assert capsys.readouterr().out == bot("Do you have any pets?", persona=["I have two cats."], alpha=0.8)["response"]


def test_a_reply_ends_at_a_stop_a_length_or_its_own_end(bot):
    bot.model.generation_config.min_new_tokens = None
    text = bot(MESSAGES, **EXTRA)["response"]
    stop = text[3:5]
    with chatting({"bot": bot}) as client:
        stopped = create(client, stop=stop).choices[0]
        assert (stopped.message.content, stopped.finish_reason) == (text[: text.index(stop)], "stop")
        assert "".join(pieces_of(create(client, stop=[stop], stream=True))) == stopped.message.content
        assert create(client, max_tokens=2).usage.completion_tokens == 2
        assert create(client, temperature=0).choices[0].message.content == text
        assert create(client, temperature=2, top_p=1).choices[0].message.content != text
        assert create(client, max_tokens=4096).usage.completion_tokens <= bot.model.config.windows["max_reply_length"]
        bot.model.generation_config.update(forced_eos_token_id=bot.tokenizer.eos_token_id, no_repeat_ngram_size=0)
        assert create(client).choices[0].finish_reason == "stop"


def test_mistakes_reach_the_client_as_its_own_errors(bot):
    mistakes = [
        ({"model": "gpt-4"}, openai.NotFoundError, "It has: bot"),
        ({"n": 2}, openai.BadRequestError, "n: Input should be 1"),
        ({"tools": [{"type": "function"}]}, openai.BadRequestError, "Leave out tools"),
        ({"extra_body": {"alpha": 2}}, openai.BadRequestError, "alpha"),
        ({"extra_body": {"persona": {"a": {"b": 1}}}, "stream": True}, openai.BadRequestError, "a list of values"),
        ({"extra_headers": {"Authorization": "Bearer other"}}, openai.AuthenticationError, "token"),
    ]
    with chatting({"bot": bot}) as client:
        for fields, kind, cause in mistakes:
            with pytest.raises(kind, match=cause):
                create(client, **fields)


def test_a_fault_in_the_middle_of_a_stream_is_told_in_it(bot):
    steps = []
    bot.model.register_forward_pre_hook(lambda *_: steps.append(1 / (10 - len(steps))))
    with chatting({"bot": bot}) as client:
        stream = create(client, stream=True)
        with pytest.raises(openai.APIError, match="ZeroDivisionError"):
            list(stream)


@pytest.mark.parametrize(
    ("path", "fields"), [("/v1/answer", {}), ("/v1/chat/completions", {}), ("/v1/chat/completions", {"stream": True})]
)
def test_a_client_that_leaves_stops_its_generation_and_one_that_waits_starts_none(path, fields, bot, monkeypatch):
    body, steps, questions = json.dumps({"messages": MESSAGES, **fields}).encode(), [], []
    bot.model.register_forward_hook(lambda *_: steps.append(None))
    with running({"bot": bot}) as client:
        model, submit = client.models["bot"], client.models["bot"].worker.submit
        monkeypatch.setattr(model.worker, "submit", lambda *given: (questions.append(given[0]), submit(*given)))
        with held(bot.model, after=7) as calls:
            for count in (1, 2):
                with socket.create_connection(("127.0.0.1", client.base_url.port), PATIENCE) as connection:
                    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
                    connection.sendall(head.encode() + body)
                    until(lambda: len(calls) == 8 and len(questions) == count)  # noqa: B023
                until(lambda: questions[-1].is_abandoned)
        until(lambda: not model.waiting)
    assert len(steps) == 8


@pytest.mark.parametrize("role", ["system", "developer"])
def test_an_instruction_after_a_users_turn_is_not_the_assistants_words(role, bot):
    asked, instruction = {"role": "user", "content": "Any pets?"}, {"role": role, "content": "Be brief."}
    with chatting({"bot": bot}) as client:
        plain, instructed = (create(client, messages=[asked, *more, asked]) for more in ([], [instruction]))
        with pytest.raises(openai.BadRequestError):
            create(client, messages=[instruction])
    assert (instructed.usage, instructed.choices) == (plain.usage, plain.choices)


def test_a_model_is_retrieved_and_only_a_call_that_may_use_tools_is_refused(bot):
    tool, messages = {"name": "f"}, [{"role": "user", "content": "Hi"}]
    accepted = [{"stop": ""}, {"stop": [""]}, {"tools": [tool], "tool_choice": "none"}, {"tool_choice": "auto"}]
    accepted.append({"functions": [tool], "function_call": "none"})
    refused = [{"functions": [tool]}, {"tools": [tool], "function_call": "none"}, {"tool_choice": "required"}]
    with running({"team/bot": bot}) as client:
        assert client.get("/v1/models/team/bot").json() == client.get("/v1/models").json()["data"][0]
        assert client.get("/v1/models/other").status_code == 404
        replies = [
            client.post("/v1/chat/completions", json={"messages": messages, **each}) for each in accepted + refused
        ]
    assert [each.status_code for each in replies] == [200] * len(accepted) + [400] * len(refused)
    assert len({each.json()["choices"][0]["message"]["content"] for each in replies[: len(accepted)]}) == 1
