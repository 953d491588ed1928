import pytest

from tests.own_files import as_xlsx
from todkit import DataError, load_dialogues
from todkit.corpora.candidates import read_candidates


def texts(path, **options):
    return [messages[0]["content"] for messages in load_dialogues(path, format="texts", **options)["messages"]]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", b"\na\n \nb\n"),
        ("a.csv", b'text\n\na\n""\nb\n'),
        ("b.csv", b"id,text\n,\n2,a\n\n4,b\n"),
        ("a.xlsx", as_xlsx([["text"], [], ["a"], [None], ["b"]])),
    ],
    ids=range(4),
)
def test_blank_lines_are_left_out_unless_answers_must_line_up(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert texts(tmp_path / name, keep_blank=True) == ["", "a", "", "b"]
    assert texts(tmp_path / name) == ["a", "b"]


def test_quoted_lines_are_texts_whatever_the_files_name(tmp_path):
    (tmp_path / "a.jsonl").write_text('"a"\n"b"\n')
    assert texts(tmp_path / "a.jsonl") == ['"a"', '"b"']


def test_a_blank_line_is_no_candidate(tmp_path):
    (tmp_path / "replies").write_text("\na\n \nb\n")
    assert read_candidates(tmp_path / "replies") == ["a", "b"]


@pytest.mark.parametrize("content", ['["=a", null, " ", 7]', '[\n "=a",\n null,\n " ",\n 7\n]\n'])
def test_a_json_list_of_strings_is_texts_and_its_error_says_so(tmp_path, content):
    (tmp_path / "a.json").write_text(content)
    assert texts(tmp_path / "a.json") == ["=a", "7"]
    assert len(texts(tmp_path / "a.json", keep_blank=True)) == 4
    with pytest.raises(DataError, match=r"is a JSON list of strings.*give --format texts"):
        load_dialogues(tmp_path / "a.json")
