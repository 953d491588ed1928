import pytest

from tests.dialogues import chat
from tests.own_files import CONTAINERS, data_file, messages_of, records_of
from todkit import DataError
from todkit.corpora.format_table import detect_format
from todkit.corpora.loading import read_source


@pytest.mark.parametrize(
    "text",
    [
        "User: Hi\nAgent: One.\nTwo.\n\nUser: At 9:30\nAgent: NA\n",
        "Call log\n\nCUSTOMER : Hi\n\nbot:\nOne.\nTwo.\n\n\nhuman:At 9:30\n\nAI: NA",
        "**User:** Hi\n\n**Agent**: One.\nTwo.\n\n---\n\n**User:** At 9:30\n\n\n**Agent:** NA\n---\n",
        "Conversation 1\nUser: Hi\nSystem: One.\nTwo.\nConversation 2\nDate: May 1\nUser: At 9:30\nSystem: NA\n",
        "System: Be brief.\n[10:01] User: Hi\nAgent (10:02): One.\nTwo.\n\n2024-05-01 10:03 User: At 9:30\nAgent: NA\n",
        "\x1b[32mUser:\x1b[0m Hi\nAgent: One.\nTwo.\n\nUser: At 9:30\nAgent: NA\n",
    ],
)
def test_any_usual_layout_gives_the_same_dialogues(tmp_path, text):
    assert messages_of(data_file(tmp_path, text)) == [chat("Hi", "One.\nTwo."), chat("At 9:30", "NA")]


def test_an_unknown_label_continues_the_turn_with_a_warning_until_it_is_given_a_role(tmp_path, caplog):
    text = "User: Hi\nAgent: Hello\nMary Ann: Welcome\n"
    assert messages_of(data_file(tmp_path, text)) == [chat("Hi", "Hello\nMary Ann: Welcome")]
    assert '"Mary Ann:"' in caplog.text
    last = messages_of(data_file(tmp_path, text, roles={"Mary Ann": "assistant"}))[0][-1]
    assert last == {"role": "assistant", "content": "Welcome", "speaker": "Mary Ann"}


def test_prose_that_quotes_a_dialogue_is_not_a_transcript(tmp_path):
    assert detect_format(data_file(tmp_path, "Some words.\n" * 8 + "User: Hi\nAgent: Hello\n")) is None


LONG = "\n".join(f"Step {number} of the way." for number in range(100))


@pytest.mark.parametrize("title", ["", "Conversation 1\nDate: May 1\n"])
@pytest.mark.parametrize("texts", [("Hi", LONG), ("Hi", LONG, "Thanks", "Bye"), (LONG, "Noted")], ids=range(3))
def test_a_turn_of_a_hundred_lines_is_one_turn(tmp_path, title, texts):
    text = title + "".join(f"{message['role']}: {message['content']}\n" for message in chat(*texts))
    assert [record["messages"] for record in read_source(data_file(tmp_path, text).path)] == [chat(*texts)]


@pytest.mark.parametrize("between", ["\n", "---\n", "\n=====\nDate: May 1\nMood: calm\n"])
@pytest.mark.parametrize(
    "reply", ["One.\n---\nTwo.", "Pick:\n---\nPlan A: walk\nPlan B: ride", "One.\n\n---\n\nTwo.\n\n---\n\nThree."]
)
def test_a_rule_inside_a_reply_stays_in_it(tmp_path, reply, between):
    text = between.join([f"User: Hi\nAgent: {reply}\nUser: Thanks\nAgent: {reply}\n"] * 2)
    assert messages_of(data_file(tmp_path, text)) == [chat("Hi", reply, "Thanks", reply)] * 2


def test_a_reply_that_closes_with_its_own_rule_does_not_join_the_dialogues(tmp_path, caplog):
    reply = "A draft:\n---\nDear Bo\n---"
    text = f"User: Hi\nAgent: {reply}\nUser: Thanks\n\nUser: Bye\nAgent: Bye\n"
    assert messages_of(data_file(tmp_path, text)) == [chat("Hi", reply, "Thanks"), chat("Bye", "Bye")]
    assert not caplog.text
    assert len(messages_of(data_file(tmp_path, text.replace("\n\n", "\n")))) == 2
    assert "a rule in line 5 that was read as the end of a dialogue" in caplog.text


CELLS = [["id", "Log"], [7, "Chat begins\nCustomer: Hi\n\nAgent: One.\n---\nTwo."], [8, None], [9, "User: a\r\nBot: b"]]


@pytest.mark.parametrize("container", CONTAINERS)
def test_each_cell_is_one_dialogue(tmp_path, container):
    file = data_file(tmp_path, CONTAINERS[container](CELLS))
    assert [(record["id"], record["messages"]) for record in records_of(file)] == [
        ("7", chat("Hi", "One.\n---\nTwo.")),
        ("9", chat("a", "b")),
    ]
    assert (
        file.findings.counts["rows without text"] == file.findings.counts["titles and other lines outside turns"] == 1
    )


def test_two_columns_of_transcripts_need_a_choice_and_a_cell_without_turns_is_refused(tmp_path):
    content = CONTAINERS["csv"]([["chosen", "rejected"], ["User: a\nBot: b", "User: a\nBot: c"], ["Lost", "User: d"]])
    with pytest.raises(DataError, match="--columns transcript=chosen"):
        records_of(data_file(tmp_path, content))
    with pytest.raises(DataError, match="line 5: no line opens with a speaker"):
        records_of(data_file(tmp_path, content, columns={"transcript": "chosen"}))
    assert messages_of(data_file(tmp_path, content, columns={"transcript": "rejected"})) == [chat("a", "c"), chat("d")]


def test_a_first_cell_may_be_longer_than_the_lines_that_tell_formats_apart(tmp_path):
    content = CONTAINERS["csv"](
        [["id", "log"], [1, "Chat begins\n" + "User: a\nBot: b\n" * 50], [2, "User: c\nBot: d"]]
    )
    assert messages_of(data_file(tmp_path, content)) == [chat(*"ab" * 50), chat(*"cd")]
