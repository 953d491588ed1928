import json

import pytest

from tests.dialogues import chat
from tests.own_files import as_csv, as_json_lines, as_parquet, data_file, messages_of
from todkit import load_dialogues

HELLO = chat("Hi", "Hello")
SHAREGPT = [
    {"from": "system", "value": "Be brief."},
    {"from": "Human", "value": "Hi"},
    {"from": "GPT", "value": "Hello"},
]
OPENAI = [
    {"role": "developer", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "Hi"}, {"type": "image_url", "image_url": {"url": "a"}}]},
    {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}, {"id": "2"}]},
    {"role": "tool", "tool_call_id": "1", "content": "{}"},
    {"role": "assistant", "content": None},
    {"role": "assistant", "content": "Hello", "tool_calls": [{"id": "3"}]},
]


def test_what_is_not_dialogue_is_left_out_and_counted(tmp_path):
    file = data_file(tmp_path, as_json_lines([{"messages": OPENAI, "tools": []}]))
    assert messages_of(file) == [HELLO]
    assert file.findings.counts == {
        "instructions": 1,
        "parts that are not text": 1,
        "tool calls": 3,
        "tool results": 1,
        "messages without text": 1,
        'values of "tools", which is not read': 1,
    }


@pytest.mark.parametrize(
    "content",
    [
        as_json_lines([{"conversations": SHAREGPT}] * 2),
        as_json_lines([SHAREGPT] * 2),
        json.dumps({"version": 1, "data": [{"messages": HELLO}] * 2}),
        json.dumps({"conversations": [{"conversations": SHAREGPT}] * 2}, indent=1),
        '{"data": [\n' + ",\n".join([json.dumps(HELLO)] * 2) + "\n]}",
        json.dumps([message | {"chat_id": number} for number in (1, 2) for message in HELLO]),
        as_parquet([["conversations"], [SHAREGPT], [SHAREGPT]]),
        as_parquet([["messages"], *[[[json.dumps(message) for message in HELLO]]] * 2]),
        as_csv([["id", "messages"], [1, json.dumps(HELLO)], [2, repr(HELLO)]]),
    ],
    ids=range(9),
)
def test_any_layout_gives_the_same_messages(tmp_path, content):
    assert messages_of(data_file(tmp_path, content)) == [HELLO] * 2


def test_options_name_the_key_and_the_speakers(tmp_path):
    content = as_json_lines([{"log": [{"sender": "Anna", "text": "Hi"}, {"sender": "bot", "text": "Hello"}]}] * 2)
    file = data_file(tmp_path, content, columns={"messages": "log"}, roles={"Anna": "user"})
    assert messages_of(file) == [[HELLO[0] | {"speaker": "Anna"}, HELLO[1]]] * 2


@pytest.mark.parametrize("dialogue", [HELLO, OPENAI, {"messages": OPENAI}, {"conversations": SHAREGPT}])
def test_dialogues_given_in_python_are_read_alike(dialogue):
    assert load_dialogues([dialogue])[0] == {"id": None, "split": None, "personas": None, "messages": HELLO}


def test_a_log_of_the_responses_api_joins_input_and_output(tmp_path):
    output = [{"type": "reasoning"}, {"type": "message", "role": "assistant", "content": [{"text": "Hello"}]}]
    calls = [{"type": "function_call", "name": "f"}, {"type": "function_call_output", "output": "3"}]
    items = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}, *calls]
    file = data_file(tmp_path, as_json_lines([{"input": given, "output": output} for given in (items, "Hi")]))
    assert messages_of(file) == [HELLO] * 2
    assert file.findings.counts == {"instructions": 1, "tool calls": 1, "tool results": 1, "reasoning items": 2}
