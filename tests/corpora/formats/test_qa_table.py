import pytest

from tests.dialogues import chat
from tests.own_files import CONTAINERS, data_file, messages_of
from todkit import DataError
from todkit.corpora.format_table import detect_format


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("header", [("Questions", "Answers"), ("prompt", "completion"), ("User", "Bot"), ("Q", "A")])
def test_each_row_is_a_question_and_its_answer(tmp_path, container, header):
    file = data_file(tmp_path, CONTAINERS[container]([header, ["Open?", "Yes,\nat 9."], ["Why?", None]]))
    assert messages_of(file) == [chat("Open?", "Yes,\nat 9."), chat("Why?")]
    assert file.findings.counts["empty answers"] == 1


def test_the_rows_of_a_session_are_one_dialogue_in_order(tmp_path):
    table = "session_id,turn,user_message,bot_response\n1,2,c,d\n2,1,e,f\n1,1,a,b\n"
    assert messages_of(data_file(tmp_path, table)) == [chat(*"abcd"), chat(*"ef")]


def test_an_instruction_keeps_what_it_is_about(tmp_path):
    table = "instruction,input,output\nTranslate.,Hallo,Hello\nGreet.,,Hi\n"
    assert messages_of(data_file(tmp_path, table)) == [chat("Translate.\n\nHallo", "Hello"), chat("Greet.", "Hi")]


def test_labelled_questions_stay_labelled_texts_until_their_answers_are_asked_for(tmp_path, caplog):
    table, question = "question,answer,intent\nOpen?,Yes,hours\n", chat("Open?")[0] | {"intent": "hours"}
    assert messages_of(data_file(tmp_path, table)) == [[question]]
    assert "--format qa-table" in caplog.text
    for options in ({"format": "qa-table"}, {"columns": {"answer": "answer"}}):
        assert messages_of(data_file(tmp_path, table, **options)) == [[question, chat("", "Yes")[1]]]


def test_names_beside_a_text_are_no_question_and_answer(tmp_path):
    assert detect_format(data_file(tmp_path, "user,bot,text\nAl,False,Hi\n")) is None


def test_an_answer_without_its_question_is_refused(tmp_path):
    with pytest.raises(DataError, match="line 3: the question is empty"):
        messages_of(data_file(tmp_path, "question,answer\na,b\n,c\n"))
