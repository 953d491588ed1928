"""Files whose most likely misreading would be a silent one."""

import io
import json
import zipfile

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
        ("Case No,kind,text,category\n1,customer,a,x\n1,agent,b,x\n2,customer,c,y\n", {}, ["ab", "c"]),
        ("chat,role,text\n1,user,a\n,bot,b\n2,user,c\n,bot,d\n", {}, ["ab", "cd"]),
        ('Export,May\nid,transcript\n1,"User: a\nBot: b"\n2,"User: c\nBot: d"\n', {}, ["ab", "cd"]),
        ("ticket_id,text,category\n1,a,x\n2,b,x\n", {}, ["a", "b"]),
        ("session,text,label\n1,a,x\n1,b,x\n", {"format": "intent-table"}, ["a", "b"]),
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
        'conversation_id,transcript\n1,"Al: a\nBo: b\nAl: c\nBo: d"\n2,"Al: e\nBo: f"\n',
        "Ref,sender,message,category\n1,user,a,x\n1,agent,b,x\n",
        "Ref,party,message,category\n1,customer,a,x\n1,agent,b,x\n",
    ],
)
def test_tables_that_look_like_another_format_ask_for_their_columns(tmp_path, content):
    with pytest.raises(todkit.DataError, match="--columns"):
        read_source(written(tmp_path, content))


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("text,label\ncaf\xe9,x\n".encode("cp1252"), "is not UTF-8, and was read as cp125"),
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


def test_a_table_whose_conversations_show_only_late_is_not_read_as_single_texts(tmp_path):
    table = "session_id,text,label\n" + "".join(f"{number % 70},a,x\n" for number in range(71))
    with pytest.raises(todkit.DataError, match=r"no speaker column.*--format intent-table"):
        read_source(written(tmp_path, table))


def test_a_text_under_two_intents_is_told_with_both_places(tmp_path, caplog):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("old.csv", "text,label\nHi,greet\nStop it,cancel\nHi,greet\nhi,wave\n")
    (tmp_path / "b.csv").write_text("text,label\nstop  it,complain\n")
    assert len(read_source(tmp_path)) == 5
    member = f"{tmp_path / 'a.zip'}, member old.csv"
    assert caplog.messages == [
        f"{member} has 'hi' under two intents: 'wave' (line 5) and 'greet' (line 2). Keep one.",
        f"{tmp_path / 'b.csv'} has 'stop  it' under two intents: 'complain' (line 2) and 'cancel' ({member}, line 3). "
        "Keep one.",
    ]


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("Where is it?\nThanks\n", "is text that opens with 'Where is it. Thanks'.* --format texts"),
        ('{"a": {"b": [1]}}', "is JSON of an unknown layout, which opens with "),
        ("<aiml>\n</aiml>", "is HTML or XML, which is not read"),
        (b"%PDF-1.7\0", "is not text: it opens with b'%PDF"),
        ("text,Solution\na,b\n", "The columns are text, Solution.* answer=NAME for questions.* --format texts"),
    ],
)
def test_an_unknown_file_gets_one_message_with_what_was_seen_even_inside_archives(tmp_path, caplog, content, told):
    with zipfile.ZipFile(inner := io.BytesIO(), "w") as archive:
        archive.writestr("logs", content)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("b.zip", inner.getvalue())
    with pytest.raises(todkit.DataError, match=rf"a\.zip, member b\.zip, member logs.*{told}") as error:
        read_source(tmp_path / "a.zip")
    assert "todkit-" not in str(error.value) and not caplog.text


def test_python_data_in_its_looser_forms():
    frame = pd.DataFrame(TURNS, columns=["conversation_id", "role", "text"])
    forms = [chat("a", "b"), [chat("a", "b"), "c"], pd.Series([chat("a")] * 3), frame.set_index("conversation_id")]
    assert [len(todkit.load_dialogues(form)) for form in forms] == [1, 2, 3, 2]
    with pytest.raises(todkit.DataError, match=r"The DataFrame.*--columns"):
        todkit.load_dialogues(frame.set_axis(["x", "y", "z"], axis=1))
