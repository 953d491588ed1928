import pytest

from tests.dialogues import chat
from tests.own_files import data_file, messages_of
from todkit.corpora.format_table import detect_format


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
