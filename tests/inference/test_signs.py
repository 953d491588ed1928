"""Texts without words get the intent that the data gives them."""

import pytest

import todkit
from todkit.inference.intents.signs import signs_of

EXAMPLES = {
    "affirm": ["yes", "yes please", "👍"],
    "deny": ["bye", "thanks bye", "👎"],
    "help": ["how", "where to", "???"],
}


@pytest.fixture(scope="module", params=["intent", "all"])
def bot(request, backbone, tmp_path_factory):
    rows = [{"text": text, "label": label} for label, texts in EXAMPLES.items() for text in texts]
    folder = tmp_path_factory.mktemp("signs")
    todkit.train(request.param, rows, folder, model=backbone, max_steps=5, disable_tqdm=True)
    return todkit.load(folder)


@pytest.mark.parametrize(
    ("text", "intent"),
    [("👍", "affirm"), ("👍🏽👍🏽", "affirm"), ("👍!", "affirm"), ("👎", "deny"), ("???", "help"), (" ? ", "help")],
)
def test_the_data_outranks_the_gibberish_rule(bot, text, intent):
    assert bot(text)["intent"] == intent


@pytest.mark.parametrize("text", ["💀", "👍👎", "...", ""])
def test_other_signs_confirm_nothing(bot, text):
    assert bot(text)["intent"] == "oos"


def test_an_added_intent_brings_its_signs(bot):
    bot.add_intents({"love": ["❤️"]})
    assert [each["intent"] for each in bot(["❤️", "❤", "👍"])] == ["love", "love", "affirm"]


def test_signs_are_listed_once_and_without_skin_tones():
    assert signs_of("👍🏽👍🏿 !!") == "👍!"
