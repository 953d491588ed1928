"""Tables as spreadsheets, editors and annotation tools leave them."""

import json

import pytest
from openpyxl import Workbook

from tests.own_files import data_file, messages_of, spans_of
from todkit import DataError
from todkit.corpora.loading import read_source


def pairs(path, **options):
    return [(each["content"], each["intent"]) for r in read_source(path, **options) for each in r["messages"]]


@pytest.mark.parametrize("start", [9, 7], ids=["counted with CRLF", "counted with LF"])
def test_offsets_follow_the_line_ends_in_a_cell(tmp_path, start):
    entities = f'[{{""entity"": ""city"", ""start"": {start}, ""end"": {start + 4}}}]'
    file = data_file(tmp_path, f'text,label,entities\r\n"Hi\r\n\r\nto York now",go,"{entities}"\r\n"a\r\nb",go,\r\n')
    assert spans_of(file) == [[("city", "York", "York")], []]
    assert messages_of(file)[1][0]["content"] == "a\nb"


@pytest.mark.parametrize(
    "second",
    ["\ufeffdesk,text,intent\nB,bye,leave", "Desk,Text,Intent\nB,bye,leave", '\ufeff"intent",text\nleave,bye'],
)
def test_each_header_of_joined_exports_holds_for_its_rows(tmp_path, second):
    file = data_file(tmp_path, f"Week 1\n\ufeffdesk,text,intent\nA,hi,greet\nA,text,sms\nA,ta,thank\n{second}\n")
    assert pairs(file.path) == [("hi", "greet"), ("text", "sms"), ("ta", "thank"), ("bye", "leave")]


@pytest.mark.parametrize("session", [None, "ann"])
def test_only_what_prodigy_accepted_is_read(tmp_path, session):
    answers = ("reject", "accept", "ignore")
    rows = [{"text": answer, "label": "go", "_session_id": session, "answer": answer} for answer in answers]
    assert pairs(data_file(tmp_path, "\n".join(map(json.dumps, rows)), "a.jsonl").path) == [("accept", "go")]


@pytest.mark.parametrize(
    "name", ["a.csv.bak", "a.csv~", "a.csv.orig", "a.bak.csv", "#a.csv#", "~$a.csv", "a.csv.old2", "a - Copy.csv"]
)
def test_a_backup_is_read_only_when_it_is_named(tmp_path, name):
    for each in ("a.csv", "restore_backup.csv", "send copy.csv", name):
        data_file(tmp_path, f"text,label\n{each},go\n", each)
    for source in (tmp_path, tmp_path / "*"):
        assert [text for text, _ in pairs(source)] == ["a.csv", "restore_backup.csv", "send copy.csv"]
    assert pairs(tmp_path / name) == [(name, "go")]


def test_hidden_sheets_and_failed_formulas_are_no_data(tmp_path, caplog):
    book = Workbook()
    for row in (["text", "label"], ["hi", "greet"], ["bye", "#N/A"], ["#NAME?", "greet"]):
        book.active.append(row)
    book.copy_worksheet(book.active).sheet_state = "hidden"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(DataError, match="row 3: a cell holds #N/A"):
        pairs(tmp_path / "a.xlsx")
    assert pairs(tmp_path / "a.xlsx", skip_bad=True) == [("hi", "greet")]
    assert "1 hidden sheets" in caplog.text
