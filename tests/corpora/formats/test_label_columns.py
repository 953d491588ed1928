import pytest

from tests.own_files import CONTAINERS, data_file, messages_of
from todkit import DataError
from todkit.corpora.format_table import detect_format


def intents(file):
    return [messages[0].get("intent") for messages in messages_of(file)]


@pytest.mark.parametrize(
    ("table", "options", "expected"),
    [
        ("text,label,label_text\na,0,greet\nb,1,leave\n", {}, ["greet", "leave"]),
        ("text,intent,category\na,0.0,greet\nb,1.0,leave\n", {}, ["greet", "leave"]),
        ("chat,role,text,label,label_name\n1,user,a,3,greet\n", {}, ["greet"]),
        ("text,label,category\n" + "a,0,talk\n" * 60 + "b,1,talk\n", {}, ["0"] * 60 + ["1"]),
        ("text,label,label_text\na,0,greet\n", {"columns": {"intent": "label"}}, ["0"]),
        ("text,label,label_text\na,hi,Greeting\n", {}, ["hi"]),
        ("text,label,label_text\na,n/a,greet\nb,1E+00,leave\nc,2,wave\n", {}, ["greet", "leave", "wave"]),
    ],
    ids=range(7),
)
def test_a_labels_name_beats_its_number_but_a_wider_group_does_not(tmp_path, table, options, expected):
    assert intents(data_file(tmp_path, table, **options)) == expected


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(("yes", "no"), [(1, 0), (1.0, 0.0), (True, False), ("x", None)])
def test_a_column_for_each_intent(tmp_path, container, yes, no):
    rows = [["id", "text", "call", "hire bike"], [0, "a", no, yes], [1, "b", yes, no], [1, "c", yes, no]]
    assert intents(data_file(tmp_path, CONTAINERS[container](rows))) == ["hire bike", "call", "call"]


def test_the_prefix_that_pandas_adds_is_not_part_of_the_intent(tmp_path, caplog):
    assert intents(data_file(tmp_path, "text,intent_hi,intent_bye\na,1,0\nb,0,1\n")) == ["hi", "bye"]
    assert "read as one for each intent: hi, bye" in caplog.text


@pytest.mark.parametrize(("row", "cause"), [("1,1", "marks hi and bye"), ("0,0", "marks no intent"), ("2,0", "0 or 1")])
@pytest.mark.parametrize("pairs", [2, 30])
def test_a_row_must_mark_exactly_one_intent(tmp_path, row, cause, pairs):
    with pytest.raises(DataError, match=f"line {2 * pairs + 2}: .*{cause}"):
        intents(data_file(tmp_path, "text,hi,bye\n" + "a,1,0\nb,0,1\n" * pairs + f"c,{row}\n"))


@pytest.mark.parametrize("table", ["text,read,urgent\na,1,1\nb,0,0\nc,1,0\n", "text,checked,remarks\na,1,\nb,1,\n"])
def test_flags_are_not_intents(tmp_path, table):
    assert detect_format(data_file(tmp_path, table)) is None
