"""What needs an encoder that knows English: typos, refusals, several intents, and intents with no training."""

from pathlib import Path

import pytest

import todkit

DATA = Path(__file__).parents[3] / "examples/intents.csv"
BACKBONE = todkit.get_recipe("intent").backbone


@pytest.fixture(scope="module")
def bot(tmp_path_factory):
    return todkit.train("intent", DATA, tmp_path_factory.mktemp("bot"), disable_tqdm=True)


@pytest.mark.parametrize(
    ("text", "intent"),
    [
        ("cancle my ordr", "cancel_order"),
        ("RESETMY PASWORD", "reset_password"),
        ("Don't cancel my order, just give me a tracking number", "track_order"),
        ("I don't want the lamp any more, don't send it.", "cancel_order"),
        ("I can't log in", "reset_password"),
    ],
)
def test_typos_and_negations_that_the_data_teaches_get_their_intent(bot, text, intent):
    assert bot(text)["intent"] == intent


@pytest.mark.parametrize(
    ("asked", "intent"), [("cancel my order", "cancel_order"), ("reset my password", "reset_password")]
)
@pytest.mark.parametrize("frame", ["DO NOT {}", "I do not want to {}", "please dont {}!", "you needn't {}"])
def test_a_refusal_is_not_the_request(bot, frame, asked, intent):
    assert bot(asked)["intent"] == intent != bot(frame.format(asked))["intent"]


def test_a_backbone_takes_intents_with_no_training(tmp_path):
    bot = todkit.load(BACKBONE)
    with pytest.raises(todkit.UsageError):
        bot.add_intents({"weather": "not a list"})
    assert "embedding" in bot("hi")
    bot.add_intents({"weather": ["will it rain today"], "music": ["play a song"]})
    bot.save_pretrained(tmp_path)
    texts = ["is it going to rain tomorrow", "put on some music", "my invoice is wrong"]
    for each in (bot, todkit.load(tmp_path)):
        assert [answer["intent"] for answer in each(texts)] == ["weather", "music", "oos"]


@pytest.mark.slow
def test_joined_examples_teach_two_intents_in_a_message(tmp_path):
    bot = todkit.train("intent", DATA, tmp_path, multi_intent=True, num_train_epochs=10, disable_tqdm=True)
    answers = bot(["has it shipped, and how do I reset my password?", "has it shipped", "write me a poem"])
    found = [{each["intent"] for each in answer["intents"]} for answer in answers]
    assert found == [{"track_order", "reset_password"}, {"track_order"}, set()]
