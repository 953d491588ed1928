import io
import json
from datetime import datetime

import pytest
from openpyxl import Workbook

from tests.dialogues import chat
from tests.own_files import CONTAINERS, as_parquet, as_xlsx, data_file, messages_of, records_of
from todkit import DataError
from todkit.corpora.format_table import detect_format, read_file
from todkit.corpora.formats.unknown import explain_unknown

TICKETS = "Ticket,From,Body\n1,Anna,Hi\n1,Ben,Hello\n"
COLUMNS = {"text": "Body", "speaker": "From", "conversation": "Ticket"}


@pytest.mark.parametrize("container", CONTAINERS)
def test_turns_are_gathered_and_ordered_in_every_container(tmp_path, container):
    rows = [
        ["Conversation ID", "Turn", "ROLE", "Text", "split", "intent", "acts", "state", "Remarks"],
        ["007", 10, "Agent", "None", "dev", None, "inform; bye", None, "x"],
        ["7", 1, "human", 'a, "b";\n\tc', "test", None, None, '{"area": "NA"}', None],
        ["007", 9, "Customer", "NA", "dev", "007", None, "to=York, UK, at=9", None],
    ]
    file = data_file(tmp_path, CONTAINERS[container](rows))
    question = {"role": "user", "content": "NA", "intent": "007", "state": {"to": "York, UK", "at": "9"}}
    assert [(record["id"], record["split"], record["messages"]) for record in records_of(file)] == [
        ("007", "dev", [question, {"role": "assistant", "content": "None", "acts": ["inform", "bye"]}]),
        ("7", "test", [{"role": "user", "content": 'a, "b";\n\tc', "state": {"area": "NA"}}]),
    ]
    assert file.findings.counts["columns that are not read (Remarks)"] == 1


@pytest.mark.parametrize("container", CONTAINERS)
def test_labelled_texts_are_read_from_every_container(tmp_path, container):
    file = data_file(tmp_path, CONTAINERS[container]([["Label", "text"], [1, "007"], [2, "None"]]))
    assert messages_of(file) == [[chat("007")[0] | {"intent": "1"}], [chat("None")[0] | {"intent": "2"}]]


@pytest.mark.parametrize(
    "table",
    [
        "session, sender, message\n1, user, Hi\n1, bot, Hello\n",
        "sep=|\nid|speaker|text|\n1|user|Hi|\n   \nid|speaker|text|\n1|system|Hello|\n",
        "chat,role,content\n1,system,Be brief,\n1,user,Hi,\n1,tool,{},\n1,assistant,,\n1,assistant,Hello,\n",
        "chat,role,text,timestamp,state\n1,bot,Hello,2024-05-01T09:00Z,open\n1,user,Hi,2024-05-01T10:00+02:00,open\n",
    ],
)
def test_untidy_tables_give_the_same_turns(tmp_path, table):
    assert messages_of(data_file(tmp_path, table)) == [chat("Hi", "Hello")]


def test_a_finished_conversation_comes_before_later_rows_are_converted(tmp_path):
    records = read_file(data_file(tmp_path, "chat,role,text\n1,user,Hi\n2,user\n"), "turn-table")
    assert next(records)["messages"] == chat("Hi")
    with pytest.raises(DataError, match="line 3: broken CSV"):
        next(records)


def test_options_name_columns_and_speakers(tmp_path):
    file = data_file(tmp_path, TICKETS, columns=COLUMNS, roles={"anna": "user", "*": "assistant"})
    assert [(each["role"], each["speaker"]) for each in messages_of(file)[0]] == [
        ("user", "Anna"),
        ("assistant", "Ben"),
    ]
    file = data_file(tmp_path, '"Hi" I said\tgreet\nBye\tleave\n', columns={"text": "1", "label": "2"})
    assert [messages[0]["content"] for messages in messages_of(file)] == ['"Hi" I said', "Bye"]


def test_each_sheet_with_the_columns_is_read_and_may_name_a_split(tmp_path):
    rows = [["text", "label"], [7.0, True]]
    file = data_file(tmp_path, as_xlsx(Notes=[["Read me"]], Train=rows, test=rows))
    message = {"role": "user", "content": "7", "intent": "TRUE"}
    assert [(each["split"], each["messages"]) for each in records_of(file)] == [
        ("train", [message]),
        ("test", [message]),
    ]
    assert file.findings.counts == {"sheets without the columns": 1}


def saved_sheet(rows, merged=(), formats=()):
    workbook, saved = Workbook(), io.BytesIO()
    for row in rows:
        workbook.active.append(row)
    for cells in merged:
        workbook.active.merge_cells(cells)
    for cell, format in dict(formats).items():
        workbook.active[cell].number_format = format
    workbook.save(saved)
    return saved.getvalue()


def test_a_merged_cell_holds_for_each_of_its_rows_but_repeats_no_header_or_turn(tmp_path):
    rows = [
        ["Export"],
        ["chat", "role", "text", "Review"],
        [None, None, None, "by"],
        [7, "user", "Hi"],
        [None, "bot", "Hello"],
        [],
        [8, "user", "Bye"],
    ]
    merged = ["A1:D1", "A2:A3", "B2:B3", "C2:C3", "A4:A6", "B5:B6", "C5:C6"]
    assert messages_of(data_file(tmp_path, saved_sheet(rows, merged))) == [chat("Hi", "Hello"), chat("Bye")]


def test_times_order_the_turns_though_the_sheet_shows_only_dates(tmp_path):
    rows = [["chat", "role", "text", "time"], [1, "bot", "Hello", datetime(2025, 5, 1, 9)]]
    rows.append([1, "user", "Hi", datetime(2025, 5, 1)])
    content = saved_sheet(rows, formats=dict.fromkeys(["D2", "D3"], "yyyy-mm-dd"))
    assert messages_of(data_file(tmp_path, content)) == [chat("Hi", "Hello")]


def test_class_labels_in_parquet_get_their_names(tmp_path):
    about = {"huggingface": json.dumps({"info": {"features": {"label": {"names": ["greet", "leave"]}}}})}
    assert (
        messages_of(data_file(tmp_path, as_parquet([["text", "label"], ["Bye", 1]], about)))[0][0]["intent"] == "leave"
    )


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TICKETS, {"columns": COLUMNS}, "line 2: cannot tell the user .* --roles Anna=user,Ben=assistant"),
        (TICKETS, {"columns": COLUMNS, "roles": {"Anna": "boss"}}, "Use user or assistant"),
        (TICKETS, {"columns": {"Body": "text"}}, "--columns has no field 'body'"),
        (TICKETS, {"columns": COLUMNS | {"order": "No"}}, "there is no column 'No'"),
        (TICKETS, {"format": "turn-table"}, "--columns text=NAME"),
        ("chat,role,text,message\n1,user,a,b\n", {}, "'text' and 'message' could each be .* --columns text=text"),
        ("chat,role,text\n1,user,a\n1,bot,b\n1,Cy,c\n", {}, "line 4: the speaker 'Cy' is unknown"),
        ("chat,role,text\n1,user,a\n,bot,b\n", {}, "line 3: the conversation is empty"),
        ("chat,role,text,intent\n1,user,a,x\n1,bot,Yes, sir,\n", {}, "line 3: broken CSV"),
        ("chat,role,text,split\n1,user,a,dev\n1,bot,b,test\n", {}, "line 3: conversation 1 is in both"),
    ],
)
def test_what_is_ambiguous_or_broken_is_refused_with_a_remedy(tmp_path, table, options, message):
    with pytest.raises(DataError, match=message):
        records_of(data_file(tmp_path, table, **options))


@pytest.mark.parametrize(
    ("content", "remedy"),
    [
        (TICKETS, "The columns are Ticket, From, Body. Say which is which with --columns text=NAME"),
        ("id,speaker,text\n1,user,Hi\n2,bot,Hello\n", "--format turn-table"),
        ("hello,greet\nbye,leave\n", "--columns text=1,intent=2"),
        ("Anna: Hi\nBen: Hello\n", "--roles Anna=user,Ben=assistant"),
        ('{"id": 1, "name": "a", "log": [{"sender": "user", "text": "Hi"}]}', "--columns messages=log"),
        ("# Data\n\nThe file opens so:\n\ntext,label\nHi,greet\n\nUse it.\nCite it.\n", None),
        ("id1\nid2\n", None),
    ],
)
def test_a_file_that_no_reader_takes_is_explained(tmp_path, content, remedy):
    file = data_file(tmp_path, content)
    assert detect_format(file) is None
    assert explain_unknown(file) is None if remedy is None else remedy in str(explain_unknown(file))


def test_labelled_texts_keep_the_split_of_their_row(tmp_path):
    file = data_file(tmp_path, "text,label,split\na,x,train\nb,x,Validation\n")
    assert [record["split"] for record in records_of(file)] == ["train", "dev"]
