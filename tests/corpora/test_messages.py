"""Files, Trainers and tokenizers read a message in one way."""

import json
import math

import pandas as pd
import pytest

from tests.dialogues import chat, write_lines
from tests.own_files import as_csv, as_json_lines, data_file, records_of
from todkit import DataError, load_dialogues
from todkit.corpora.records import to_record
from todkit.dialogue import messages_of

SYSTEM = {"role": "system", "content": "Be brief."}
HI, HELLO = chat("Hi", "Hello")
CALL = {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]}


@pytest.fixture(params=["messages_of", "to_record", "python", "file"])
def read(request, tmp_path):
    return {
        "messages_of": messages_of,
        "to_record": lambda dialogue: to_record(dialogue)["messages"],
        "python": lambda dialogue: load_dialogues([dialogue, dialogue])[0]["messages"],
        "file": lambda dialogue: load_dialogues(write_lines(tmp_path / "a.jsonl", [dialogue] * 2))[0]["messages"],
    }[request.param]


@pytest.mark.parametrize(
    ("dialogue", "turns"),
    [
        ([SYSTEM, HI], [HI]),
        ([SYSTEM, HI, SYSTEM, HELLO], [HI, HELLO]),
        ([HI, SYSTEM, CALL], [HI]),
        ([SYSTEM, HI, SYSTEM], chat("Be brief.", "Hi", "Be brief.", first="assistant")),
        ([SYSTEM], chat("Be brief.", first="assistant")),
        ([SYSTEM | {"role": "developer"}, HI, CALL, {"role": "tool", "content": "{}"}, HELLO], [HI, HELLO]),
        ([HI, CALL | {"content": ""}, {"role": "assistant", "content": None}, CALL | HELLO], [HI, HELLO]),
        ([{"role": "user", "content": [{"type": "text", "text": "a"}, {"type": "image"}, "b"]}], chat("a\nb")),
        ({"conversations": [{"from": "Human", "value": "Hi"}, {"from": "gpt", "value": "Hello"}]}, [HI, HELLO]),
        ([HI | {"intent": None, "mine": 1}], [HI | {"mine": 1}]),
    ],
)
def test_every_way_in_gives_the_same_turns(read, dialogue, turns):
    assert read(dialogue) == turns


@pytest.mark.parametrize(
    ("dialogue", "cause"),
    [
        (None, 'no "messages" list: None'),
        (math.nan, 'no "messages" list: nan'),
        ({"messages": None}, 'no "messages" list'),
        ([HI, None], "message 2 needs"),
        (chat(None), "message 1 needs a string"),
        (chat("Hi", math.nan), "message 2 needs a string"),
        (chat("\ud83d"), "message 1 holds .*half of a cut character"),
        (chat([{"type": "text", "text": "\ud83d"}]), "half of a cut character"),
    ],
    ids=range(8),
)
def test_what_is_no_dialogue_or_no_text_is_refused(read, dialogue, cause):
    with pytest.raises(DataError, match=cause):
        read(dialogue)


@pytest.mark.parametrize("read", [messages_of, to_record, load_dialogues, lambda each: load_dialogues([[HI], each])])
@pytest.mark.parametrize("dialogue", [None, math.nan, pd.NA, "\ud83d"], ids=ascii)
def test_a_bare_value_that_is_no_dialogue_is_refused(read, dialogue):
    with pytest.raises(DataError):
        read(dialogue)


LAYOUTS = {
    "jsonl": lambda dialogues: as_json_lines({"messages": each} for each in dialogues),
    "json": json.dumps,
    "table": lambda dialogues: as_csv(
        [["chat", "turn", "role", "text"]]
        + [[n, turn, *each.values()] for n, rows in enumerate(dialogues) for turn, each in [*enumerate(rows)][::-1]]
    ),
    "transcript": lambda dialogues: "\n---\n".join(
        "\n".join(f"{each['role']}: {each['content']}" for each in messages) for messages in dialogues
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("others", "first"),
    [
        ([[SYSTEM, HI]], [HI]),
        ([[HI, SYSTEM], [HI, HELLO]], [HI]),
        ([[HI, SYSTEM]], chat("Be brief.", "Hi", first="assistant")),
    ],
    ids=["only before the user", "beside an assistant", "answers the user"],
)
def test_a_whole_file_settles_what_system_means(tmp_path, layout, others, first):
    assert records_of(data_file(tmp_path, LAYOUTS[layout]([[SYSTEM, HI], *others])))[0]["messages"] == first
