"""Files whose most likely misreading would be a silent one."""

import json

import pandas as pd
import pytest

import todkit
from tests.dialogues import chat
from todkit.corpora.loading import read_source

TURNS = [(1, "user", "a"), (1, "assistant", "b"), (2, "user", "c"), (2, "assistant", "d")]


def rows(key):
    return json.dumps([{key: number, "role": role, "content": text} for number, role, text in TURNS])


def written(tmp_path, content):
    (tmp_path / "logs").write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / "logs"


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        (rows("id"), {}, ["ab", "cd"]),
        (rows("Ticket"), {"columns": {"conversation": "Ticket"}}, ["ab", "cd"]),
        ("User: a\n\nAgent: b\nAgent: c\n\nUser: d\n\nAgent: e\n\n\nUser: f\n\nAgent: g\n", {}, ["abcde", "fg"]),
        ("Chat with Al\nUser: a\nAgent: b\n\nChat with Bo\nUser: c\nAgent: d\n", {}, ["ab", "cd"]),
        ("User: a\nAgent: b\n\nExample 2\nCustomer (Al): c\n[Agent]: d\n", {}, ["ab", "cd"]),
        ('text\tlabel\n"a\tx\nb\ty\nc"\tz\n', {}, ['"a', "b", 'c"']),
        ("chat,turn,role,text\n1,1,user,a\n1,2,bot,b\n1,1,user,c\n1,2,bot,d\n", {}, ["abcd"]),
        ("\ufefftext,label\na,x\n\ufefftext,label\nb,y\n", {}, ["a", "b"]),
    ],
)
def test_turns_stay_in_their_dialogues(tmp_path, content, options, expected):
    records = read_source(written(tmp_path, content), **options)
    assert ["".join(message["content"] for message in record["messages"]) for record in records] == expected


@pytest.mark.parametrize(
    "content",
    [
        'conversation_id,transcript\n1,"User: a\nAgent: b\nUser: c\nAgent: d"\n2,"User: e\nAgent: f"\n',
        "Ticket,sender,message,category\n1,user,a,x\n1,agent,b,x\n",
    ],
)
def test_tables_that_look_like_another_format_ask_for_their_columns(tmp_path, content):
    with pytest.raises(todkit.DataError, match="--columns"):
        read_source(written(tmp_path, content))


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("text,label\ncaf\xe9,x\n".encode("cp1252"), "was read as cp1252"),
        ("User: a\nAgent: b\nModel: XPS 13\n", "Agent, Model"),
        (json.dumps({"messages": [*chat("a"), {"role": "system", "content": "b"}]}), "not as instructions"),
    ],
)
def test_a_guess_is_told_on_every_load(tmp_path, content, note, caplog):
    for _ in range(2):
        caplog.clear()
        todkit.load_dialogues(written(tmp_path, content))
        assert note in caplog.text


def test_a_wrapping_key_may_name_the_split_and_skip_bad_passes_a_broken_document(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps({"test": [{"messages": chat("a")}]}))
    (tmp_path / "package.json").write_text('{\n"name": ,\n}')
    assert [record["split"] for record in read_source(tmp_path, skip_bad=True)] == ["test"]


def test_python_data_in_its_looser_forms():
    frame = pd.DataFrame(TURNS, columns=["conversation_id", "role", "text"])
    forms = [chat("a", "b"), [chat("a", "b"), "c"], pd.Series([chat("a")] * 3), frame.set_index("conversation_id")]
    assert [len(todkit.load_dialogues(form)) for form in forms] == [1, 2, 3, 2]
    with pytest.raises(todkit.DataError, match=r"The DataFrame.*--columns"):
        todkit.load_dialogues(frame.set_axis(["x", "y", "z"], axis=1))
