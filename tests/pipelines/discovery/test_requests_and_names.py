import numpy as np
import pytest

import todkit
from tests.dialogues import chat
from todkit.pipelines.discovery.naming import name_groups
from todkit.pipelines.discovery.requests import embed, request_of


@pytest.mark.parametrize(
    "opening",
    [
        *("Hiii there! 👋", "Good morning, I have a question.", "can you help me please?", "你好！", "12345", " "),
        *("/start", "Hi Sam!", "Hello, my name is Ida Berg."),
    ],
)
def test_the_request_is_the_first_user_turn_that_is_more_than_small_talk(opening):
    assert request_of(chat(opening, "How can I help?", "My card is lost", "Which one?", "The red")) == "My card is lost"


@pytest.mark.parametrize(
    "text",
    [
        "Hi, no hot water",
        "help me pay",
        "history",
        "my name is wrong",
        "Hi Sam, no water",
        "Good evening flights?",
        "मेरा कार्ड",
    ],
)
def test_a_request_may_open_like_a_greeting(text):
    assert request_of(chat(text, "Yes?", "Something else")) == text


def test_a_dialogue_of_small_talk_gives_its_first_turn():
    assert request_of(chat("Hello", "Your parcel is late.", "ok thanks")) == "Hello"


def test_vectors_are_the_pipelines_own(backbone):
    pipe, texts = todkit.load(backbone), [f"{'a taxi ' * (number % 7)}hotel {number}" for number in range(70)]
    np.testing.assert_allclose(embed(pipe, texts), [each["embedding"] for each in pipe(texts)], atol=1e-5)


def test_names_are_a_groups_own_words_in_their_order():
    groups = [
        ["Please top up my account", "I want to top up", "Up to what sum can I top my account up?"],
        ["Close the account", "I want to close my account", "close my accounts"],
        ["我的快递", "快递呢"],
        ["मेरा कार्ड", "कार्ड"],
    ]
    names = [each.name for each in name_groups(groups)]
    assert names[:2] == ["top_up_account", "close_account"] and "快递" in names[2].split("_") and names[3] == "मेरा_कार्ड"


def test_no_two_groups_share_a_name():
    groups = [["lost card"], ["card lost"], ["oos"], ["I do"], ["we do"]]
    names = [each.name for each in name_groups(groups, ["oos"])]
    assert names == ["lost_card", "card_lost_2", "oos_2", "intent", "intent_2"]
